#pragma once

#include <kiln/array/user_function.hpp>
#include <kiln/core/config.hpp>
#include <kiln/ops/user_source.hpp>
#include <kiln/plan/node_data.hpp>

#include <cstring>

namespace kiln::detail {

struct user_function final : definition_owner {
    std::string name;
    std::string source;
    std::shared_ptr<const void> closure;
    operation described{};

    static void refuse_on_host(const operation& self, const void* const*, void*, std::size_t) {
        throw unsupported(fmt::format("{}: the host device cannot run CUDA source; give kiln::elementwise a "
                                      "host function as its third argument",
                                      self.name));
    }
};

KILN_API ref<definition_owner> make_user_function(std::string_view name, std::string_view source,
                                                  dtype result, std::initializer_list<dtype> parameters,
                                                  decltype(operation::host) host,
                                                  std::shared_ptr<const void> closure) {
    user_source_checker::check(name, source, parameters.size());
    auto made = std::make_unique<user_function>();
    made->name = name;
    made->source = source;
    made->closure = std::move(closure);

    operation& described = made->described;
    described.name = made->name;
    described.result = result;
    described.arity = parameters.size();
    std::copy(parameters.begin(), parameters.end(), described.parameters.begin());
    described.fingerprint =
        stable_hash(name_of(result), stable_hash(source, fingerprint_of(name, parameters)));
    described.device.text = made->source;
    described.host = host ? host : &user_function::refuse_on_host;
    described.owner = made.get();
    return ref<definition_owner>::adopt(made.release());
}

KILN_API const operation& operation_in(const definition_owner& function) noexcept {
    return static_cast<const user_function&>(function).described;
}

KILN_API const void* closure_of(const operation& function) noexcept {
    return static_cast<const user_function*>(function.owner)->closure.get();
}

/// The state is one element.
struct user_reduction final : definition_owner {
    static constexpr std::size_t widest = 16;
    static constexpr device_code device = R"(
using state = $T;
static state identity() {
    const unsigned char bytes[] = {$identity};
    state none;
    memcpy(&none, bytes, sizeof none);
    return none;
}
static state lift($T x) { return x; }
static state combine(state a, state b, bool) { return $operation(a, b); }
static $R finish(state total, long long, double) { return total; }
)";

    ref<definition_owner> function;
    std::array<char, widest> identity{};
    reduction described{};

    static void combine_each(const reduction& self, const void* first, const void* second, void* results,
                             std::size_t count) {
        const std::array operands{first, second};
        self.uses->host(*self.uses, operands.data(), results, count);
    }

    /// Combines one half with the other until one element is left.
    static void fold(const reduction& self, const void* values, const std::int64_t*, std::size_t count,
                     void* state) {
        const std::size_t bytes = self.state_bytes;
        alignas(widest) std::array<std::byte, reduction::max_folded * widest> left;
        std::memcpy(left.data(), count > 0 ? values : self.identity.data(),
                    std::max<std::size_t>(count, 1) * bytes);
        for (; count > 1; count -= count / 2)
            combine_each(self, left.data(), &left[(count - count / 2) * bytes], left.data(), count / 2);
        std::memcpy(state, left.data(), bytes);
    }

    static void accumulate(const reduction& self, const void* values, const std::int64_t*, std::size_t count,
                           void* states, bool starts) {
        starts ? void(std::memcpy(states, values, count * self.state_bytes))
               : combine(self, states, values, count);
    }

    static void combine(const reduction& self, void* states, const void* others, std::size_t count) {
        combine_each(self, states, others, states, count);
    }

    static void finish(const reduction& self, const void* state, std::int64_t, double, void* result) {
        std::memcpy(result, state, self.state_bytes);
    }
};

KILN_API node_ptr make_user_reduction(const operation& combine, const void* identity, node_ptr operand,
                                      const reduction_request& request) {
    auto* made = new user_reduction;
    const auto owner = ref<definition_owner>::adopt(made);
    const std::size_t bytes = bytes_of(combine.result);
    made->function = ref<definition_owner>::share(combine.owner);
    std::memcpy(made->identity.data(), identity, bytes);
    const std::string_view start{made->identity.data(), bytes};
    made->described = {.name = "reduce",
                       .parameter = combine.result,
                       .result = combine.result,
                       .fingerprint = stable_hash(start, combine.fingerprint),
                       .takes_position = false,
                       .needs_elements = false,
                       .state_bytes = bytes,
                       .device = user_reduction::device,
                       .uses = &combine,
                       .host_fold = &user_reduction::fold,
                       .host_accumulate = &user_reduction::accumulate,
                       .host_combine = &user_reduction::combine,
                       .host_finish = &user_reduction::finish,
                       .identity = start,
                       .owner = made};
    return make_reduction(made->described, std::move(operand), request);
}

} // namespace kiln::detail
