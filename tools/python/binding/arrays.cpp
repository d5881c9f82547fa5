#include "arrays.hpp"

namespace stampede::python {
namespace {

template <class T>
Matrix make_view(const DenseArray<T>& table) {
    // The stride of an axis of length 1 is arbitrary; both layouts describe such an array.
    const Layout layout = table.stride(1) == 1 ? Layout::row_major : Layout::column_major;
    return DenseMatrix{table.shape(0), table.shape(1), make_span(table), layout};
}

template <class Spans, class Arrays>
Spans make_variant_span(const Arrays& arrays) {
    return std::visit([](const auto& array) { return Spans(make_span(array)); }, arrays);
}

Matrix make_view(const CsrArrays& rows) {
    const auto& [columns, starts, indices, values] = rows;
    return SparseMatrix{columns, make_variant_span<Indices>(starts), make_variant_span<Indices>(indices),
                        make_variant_span<Numbers>(values)};
}

}  // namespace

Matrix make_matrix_view(const MatrixArrays& rows) {
    return std::visit([](const auto& arrays) { return make_view(arrays); }, rows);
}

}  // namespace stampede::python
