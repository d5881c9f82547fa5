#include <cstdio>
#include <exception>

#include <stampede/error.hpp>
#include <stampede/read.hpp>
#include <stampede/train.hpp>

namespace {

/// Whether an exception crosses the library's boundary with its type, and both sides share one exception runtime.
bool is_exception_propagated() {
    try {
        stampede::read_dataset("missing.svm");
    } catch (const stampede::DataError&) {
        return std::uncaught_exceptions() == 0;
    }
    return false;
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    if (!is_exception_propagated()) return 1;
    const auto [model, summary] = stampede::train(stampede::read_dataset(argv[1]), {.l2 = 0.1});
    std::printf("objective %g after %zu epochs\n", summary.objective, summary.epochs);
    return summary.stop == stampede::Stop::converged && model.features() == 2 ? 0 : 1;
}
