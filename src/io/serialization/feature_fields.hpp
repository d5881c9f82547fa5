#pragma once

#include <memory>

#include "data/feature_space.hpp"
#include "io/serialization/binary_container.hpp"

namespace stampede {

/// Writes the section that model files and data files share: the feature of each column, and a table's schema.
void write_features(const FeatureSpace& features, ContainerWriter& writer);
std::shared_ptr<const FeatureSpace> read_features(ContainerReader& reader);

/// Writes the entry count, followed by each entry's group and text.
void write_entries(const Dictionary& entries, ContainerWriter& writer);

}  // namespace stampede
