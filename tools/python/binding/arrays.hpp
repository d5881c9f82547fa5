#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include "stampede/matrix.hpp"

namespace stampede::python {

namespace nb = nanobind;

template <class T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
template <class T>
using DenseArray = nb::ndarray<const T, nb::ndim<2>, nb::any_contig, nb::device::cpu>;
using IndexVector = std::variant<Vector<std::int32_t>, Vector<std::int64_t>>;

/// The column count, `indptr`, `indices` and `data` of a SciPy matrix.
using CsrArrays = std::tuple<std::size_t, IndexVector, IndexVector, std::variant<Vector<double>, Vector<float>>>;
using MatrixArrays = std::variant<DenseArray<double>, DenseArray<float>, CsrArrays>;

/// An output array that the caller allocated.
template <class T>
using MutableArray = nb::ndarray<T, nb::c_contig, nb::device::cpu>;
template <class T>
using NumpyArray = nb::ndarray<nb::numpy, T>;

template <class... Traits>
auto make_span(const nb::ndarray<Traits...>& array) {
    return std::span(array.data(), array.size());
}

/// Returns a view of the caller's memory, valid for the lifetime of `rows`.
Matrix make_matrix_view(const MatrixArrays& rows);

/// Transfers ownership of `values` to a NumPy array, without copying.
template <class T>
NumpyArray<T> move_to_numpy(std::vector<T> values) {
    auto owned = std::make_unique<std::vector<T>>(std::move(values));
    const nb::capsule owner(owned.get(), [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
    std::vector<T>& storage = *owned.release();
    return {storage.data(), {storage.size()}, owner};
}

}  // namespace stampede::python
