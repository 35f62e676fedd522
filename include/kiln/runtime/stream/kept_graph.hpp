#pragma once

#include <kiln/core/hash.hpp>
#include <kiln/runtime/stream/kernel_launch.hpp>

#include <list>
#include <span>
#include <vector>

namespace kiln::detail {

/// A chain of kernels as a CUDA graph, which launches them again with any arguments. It has no branches, so
/// it keeps a stream's order, on which the pool's reuse of memory relies. The context must be active.
class kept_graph {
public:
    kept_graph(const native_context& context, std::span<const held_launch> chain, std::uint64_t chain_hash)
        : hash(chain_hash), context_(context), launches_(chain.begin(), chain.end()) {}
    kept_graph(const kept_graph&) = delete;
    kept_graph& operator=(const kept_graph&) = delete;
    ~kept_graph() { forget(); }

    const std::uint64_t hash;

    bool has_kernels_of(std::span<const held_launch> chain) const {
        return std::ranges::equal(launches_, chain, {}, &held_launch::kernel, &held_launch::kernel);
    }

    /// False if the caller must launch them one by one: the chain is still rare, or the driver has refused.
    bool launch(std::span<const held_launch> chain, argument_word* arguments, CUstream stream) {
        if (!executable_ && ++sightings_ < sightings_worth_building) return false;
        if ((executable_ ? update(chain, arguments) : build(chain, arguments)) &&
            context_.driver->graph_launch(executable_, stream) == CUDA_SUCCESS)
            return true;
        forget();
        return false;
    }

private:
    /// Building a node takes about as long as two launches.
    static constexpr int sightings_worth_building = 3;

    bool build(std::span<const held_launch> chain, argument_word* arguments) {
        const cuda_driver& driver = *context_.driver;
        forget();
        if (driver.graph_create(&graph_, 0) != CUDA_SUCCESS) return false;
        launches_.assign(chain.begin(), chain.end());
        for (const held_launch& each : chain) {
            CUgraphNode made = nullptr;
            const bool overlaps = each.overlaps && !nodes_.empty() && driver.graph_add_edges.exists();
            const CUresult result = each.with_call(arguments, [&](const kernel_launch& call) {
                const auto node = call.as_node();
                return nodes_.empty() || overlaps
                           ? driver.graph_add_kernel(&made, graph_, nullptr, 0, &node)
                           : driver.graph_add_kernel(&made, graph_, &nodes_.back(), 1, &node);
            });
            if (result != CUDA_SUCCESS) return false;
            const cuda_driver::overlapping_edge edge;
            if (overlaps && driver.graph_add_edges(graph_, &nodes_.back(), &made, &edge, 1) != CUDA_SUCCESS)
                return false;
            nodes_.push_back(made);
            arguments_.insert(arguments_.end(), arguments, arguments + each.words);
            arguments += each.words;
        }
        return driver.graph_instantiate(&executable_, graph_, 0) == CUDA_SUCCESS;
    }

    /// Launches that are under way keep the arguments that they had.
    bool update(std::span<const held_launch> chain, argument_word* arguments) {
        argument_word* before = arguments_.data();
        for (std::size_t i = 0; i < chain.size(); ++i) {
            const held_launch& next = chain[i];
            if (next.size != launches_[i].size || !std::equal(arguments, arguments + next.words, before)) {
                const CUresult result = next.with_call(arguments, [&](const kernel_launch& call) {
                    const auto node = call.as_node();
                    return context_.driver->executable_set_kernel(executable_, nodes_[i], &node);
                });
                if (result != CUDA_SUCCESS) return false;
                launches_[i].size = next.size;
                std::copy_n(arguments, next.words, before);
            }
            arguments += next.words;
            before += next.words;
        }
        return true;
    }

    void forget() noexcept {
        if (graph_) {
            quietly(context_, [&](const cuda_driver& driver) {
                if (executable_) driver.executable_destroy(executable_);
                driver.graph_destroy(graph_);
            });
        }
        executable_ = nullptr;
        graph_ = nullptr;
        sightings_ = 0;
        nodes_.clear();
        arguments_.clear();
    }

    const native_context& context_;
    /// These two are as the graph has them now.
    std::vector<held_launch> launches_;
    std::vector<argument_word> arguments_;
    int sightings_ = 0;
    CUgraph graph_ = nullptr;
    CUgraphExec executable_ = nullptr;
    std::vector<CUgraphNode> nodes_;
};

/// The chains that a stream has seen most lately.
class kept_graphs {
public:
    static constexpr std::size_t capacity = 64;

    kept_graph& for_chain(const native_context& context, std::span<const held_launch> chain) {
        std::uint64_t hash = hash_seed;
        for (const held_launch& each : chain)
            hash = hash_step(hash, reinterpret_cast<std::uintptr_t>(each.kernel));
        const auto found = std::ranges::find_if(
            recent_, [&](const kept_graph& each) { return each.hash == hash && each.has_kernels_of(chain); });
        if (found != recent_.end()) {
            recent_.splice(recent_.begin(), recent_, found);
        } else {
            recent_.emplace_front(context, chain, hash);
            if (recent_.size() > capacity) recent_.pop_back();
        }
        return recent_.front();
    }

private:
    std::list<kept_graph> recent_;
};

} // namespace kiln::detail
