#pragma once

#include <cstddef>
#include <span>
#include <variant>

#include "stampede/cluster.hpp"
#include "value.hpp"

namespace stampede::cli {

/// Counts a cluster's messages and bytes, for the summary.
class MeteredCluster final : public Cluster {
public:
    explicit MeteredCluster(Cluster& cluster) : cluster_(cluster) {}

    [[nodiscard]] std::size_t rank() const override { return cluster_.rank(); }
    [[nodiscard]] std::size_t size() const override { return cluster_.size(); }
    [[nodiscard]] std::size_t neighbours() const override { return cluster_.neighbours(); }

    void add(Numbers numbers) override {
        record_message(std::visit([](auto span) { return span.size_bytes(); }, numbers));
        cluster_.add(numbers);
    }

    void broadcast(std::span<char> bytes, std::size_t root) override {
        record_message(bytes.size());
        cluster_.broadcast(bytes, root);
    }

    [[nodiscard]] Record describe() const {
        return {{"ranks", size()}, {"messages", message_count_}, {"exchanged_bytes", byte_count_}};
    }

private:
    void record_message(std::size_t bytes) {
        ++message_count_;
        byte_count_ += bytes;
    }

    Cluster& cluster_;
    std::size_t message_count_ = 0;
    std::size_t byte_count_ = 0;
};

}  // namespace stampede::cli
