"""A fit releases the GIL, and survives SIGINT and interpreter exit."""

import signal
import subprocess
import sys
import threading
import unittest

from problems import make_classification

from stampede import Classifier, ClassifierCV

# A module global with a slow finalizer extends interpreter shutdown, so that the threads request the GIL during it.
DAEMON_SCRIPT = """
import threading, time, numpy as np, stampede

class SlowFinalizer:
    def __del__(self, sleep=time.sleep):
        sleep(0.5)

def repeat(function, started):
    while True:
        started.set()
        function()

finalizer = SlowFinalizer()
X = np.random.default_rng(0).normal(size=(20_000, 20))
y = X[:, 0] > 0
fitted = stampede.Classifier().fit(X, y)
for function in (
    lambda: stampede.Classifier(solver="gd", tol=0, max_epochs=10**12, n_jobs=2).fit(X, y),
    lambda: stampede.Regressor().partial_fit(X, X[:, 0]),
    lambda: fitted.predict_proba(X),
):
    started = threading.Event()
    threading.Thread(target=repeat, args=(function, started), daemon=True).start()
    started.wait()
time.sleep(0.3)
"""


class InterruptionTest(unittest.TestCase):
    def test_sigint_interrupts_fit(self) -> None:
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        X, y = make_classification(row_count=5000)
        for estimator_type in (Classifier, ClassifierCV):
            with self.subTest(estimator_type.__name__):
                estimator = estimator_type(solver="gd", tol=0, max_epochs=10**12)
                # The timer needs the GIL to fire.
                with self.assertRaises(KeyboardInterrupt):
                    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
                    estimator.fit(X, y)
                self.assertFalse(hasattr(estimator, "coef_"))
                self.assertEqual(estimator.set_params(tol=None).fit(X, y).stop_, "converged")

    def test_interpreter_exits_cleanly_while_daemon_threads_run(self) -> None:
        result = subprocess.run([sys.executable, "-c", DAEMON_SCRIPT], capture_output=True, text=True, check=False)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
