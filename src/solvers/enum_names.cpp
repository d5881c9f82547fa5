#include "base/enum_names.hpp"
#include "stampede/enumerations.hpp"

namespace stampede {
namespace {

constexpr auto kUpdates =
    make_enum_names<Update::ftrl>("plain", "momentum", "nesterov", "adagrad", "adam", "adamax", "ftrl");
constexpr auto kSchedules =
    make_enum_names<Schedule::backtracking>("constant", "inverse", "inverse-sqrt", "exponential", "backtracking");
constexpr auto kOrders = make_enum_names<Order::cyclic>("shuffle", "random", "cyclic");
constexpr auto kNorms = make_enum_names<Norm::l1>("l2", "l1");
constexpr auto kStops = make_enum_names<Stop::cancelled>("converged", "stationary", "stalled", "separable",
                                                         "max_epochs", "early_stopping", "cancelled");

}  // namespace

std::span<const std::string_view> names_of(Update /*kind*/) {
    return kUpdates;
}
std::span<const std::string_view> names_of(Schedule /*kind*/) {
    return kSchedules;
}
std::span<const std::string_view> names_of(Order /*kind*/) {
    return kOrders;
}
std::span<const std::string_view> names_of(Norm /*kind*/) {
    return kNorms;
}
std::span<const std::string_view> names_of(Stop /*kind*/) {
    return kStops;
}

std::string_view name_of(Update update) {
    return kUpdates.at(static_cast<std::size_t>(update));
}
std::string_view name_of(Schedule schedule) {
    return kSchedules.at(static_cast<std::size_t>(schedule));
}
std::string_view name_of(Order order) {
    return kOrders.at(static_cast<std::size_t>(order));
}
std::string_view name_of(Norm norm) {
    return kNorms.at(static_cast<std::size_t>(norm));
}
std::string_view name_of(Stop stop) {
    return kStops.at(static_cast<std::size_t>(stop));
}

}  // namespace stampede
