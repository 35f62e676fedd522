#pragma once

#include "violation.hpp"
#include "work_order.hpp"

#include <cuda.h>

#include <functional>
#include <set>
#include <span>
#include <vector>

namespace stand_in {

/// Runs its nodes on streams of their own, joined only by its edges, so that a missing edge is a missing
/// wait.
class graph {
public:
    CUgraphNode add(std::span<const CUgraphNode> dependences, std::function<void(stream_number)> run) {
        std::set<std::size_t> earlier;
        for (CUgraphNode each : dependences) {
            const std::size_t index = reinterpret_cast<std::size_t>(each) - 1;
            if (index >= nodes_.size() || !earlier.insert(index).second)
                violation("a graph's dependence is unknown or repeated");
        }
        nodes_.push_back({std::move(earlier), std::move(run)});
        return reinterpret_cast<CUgraphNode>(nodes_.size());
    }

    /// Only from an older node to a newer one.
    void add_edge(CUgraphNode from, CUgraphNode to) {
        const std::size_t earlier = reinterpret_cast<std::size_t>(from) - 1,
                          later = reinterpret_cast<std::size_t>(to) - 1;
        if (earlier >= later || later >= nodes_.size() || !nodes_[later].earlier.insert(earlier).second)
            violation("a graph's edge is unknown, repeated or backward");
    }

    void replace(CUgraphNode handle, std::function<void(stream_number)> run) {
        const std::size_t index = reinterpret_cast<std::size_t>(handle) - 1;
        if (index >= nodes_.size()) violation("a graph's node is unknown");
        nodes_[index].run = std::move(run);
    }

    void run(work_order& order, int device, stream_number launcher) const {
        std::vector<vector_clock> ends;
        // Each branch's stream, under the node that it ends with so far.
        std::map<std::size_t, stream_number> branches;
        for (const node& each : nodes_) {
            const auto continued = std::find_if(each.earlier.begin(), each.earlier.end(),
                                                [&](std::size_t index) { return branches.contains(index); });
            const stream_number branch =
                continued != each.earlier.end() ? branches.extract(*continued).mapped() : order.open(device);
            order.wait(branch, order.end_of(launcher));
            for (const std::size_t index : each.earlier) order.wait(branch, ends[index]);
            each.run(branch);
            branches[ends.size()] = branch;
            ends.push_back(order.end_of(branch));
        }
        for (const auto& [last, branch] : branches) {
            order.wait(launcher, ends[last]);
            order.close(branch);
        }
    }

private:
    struct node {
        std::set<std::size_t> earlier;
        std::function<void(stream_number)> run;
    };

    std::vector<node> nodes_;
};

} // namespace stand_in
