// Seeded programs must give the same bits with a scope, without one, and as a graph.

#include "support/check.hpp"
#include "support/raw_cuda.hpp"

#include <random>
#include <thread>

using namespace kiln;

namespace {

/// Its variables are square, and have a common side between changes of shape.
template <class T>
class random_program {
public:
    /// One that is `recordable` neither waits nor gives a variable other storage.
    random_program(unsigned seed, bool is_recordable) : seed_(seed), is_recordable_(is_recordable) {
        for (array& each : variables_) each = astype<T>((testing::counting({side_, side_}) + pick(9)) % 11);
    }

    /// Each turn has the same statements, with other scalars.
    void run(int statements, int turn = 0) {
        dice_.seed(seed_);
        turn_ = turn;
        for (int i = 0; i < statements; ++i) is_recordable_ || pick(6) > 0 ? compute() : disturb();
    }

    /// As bits, so that NaN equals itself.
    std::vector<std::uint64_t> results() {
        for (const array& each : variables_) {
            for (const T value : each.to_vector()) note(value);
        }
        return seen_;
    }

private:
    using array = gpu_array<T>;

    int pick(std::int64_t count) { return static_cast<int>(dice_() % static_cast<unsigned>(count)); }
    array& any() { return variables_[static_cast<std::size_t>(pick(std::ssize(variables_)))]; }

    void note(T value) {
        const auto wide = static_cast<double>(value);
        seen_.push_back(std::isnan(wide) ? 0 : std::bit_cast<std::uint64_t>(wide));
    }

    slice stretch(int length) {
        const int start = pick(side_ - length + 1);
        return {start, start + length};
    }

    expr<T> seen(const array& x) {
        switch (pick(12)) {
        case 0: return transpose(x);
        case 1: return flip(x, pick(2));
        case 2: return broadcast_to(x(pick(side_)), x.shape());
        case 3: return broadcast_to(x(all, pick(side_), newaxis), x.shape());
        case 4: return roll(x, 1, pick(2));
        case 5: return reshape(flip(ravel(x)), x.shape());
        case 6: return broadcast_to(diagonal(x), x.shape());
        default: return x;
        }
    }

    expr<T> formula(const array& first) {
        expr<T> a = seen(first), b = seen(any());
        const int number = 1 + (pick(3) + turn_) % 3;
        switch (pick(8)) {
        case 0: return astype<T>(a * b / 7);
        case 1: return astype<T>(where(a > b, a - b, number));
        case 2: return astype<T>(a - max(b, {pick(2)}, keepdims));
        case 3: return astype<T>(pow(abs(a) / 4, minimum(abs(b), number)));
        case 4: return a;
        default: return astype<T>(a + b * number);
        }
    }

    void compute() {
        array& target = any();
        const array& source = any();
        switch (pick(12)) {
        case 0: target = pick(4); break;
        case 1: {
            const int length = 1 + pick(side_);
            const slice to = stretch(length), from = stretch(length);
            target(to) += source(from);
            break;
        }
        case 2: {
            const int row = pick(side_);
            target(all, row) = min(formula(source), {1});
            break;
        }
        case 3:
        case 4: {
            const array first = formula(source), second = formula(first);
            target = astype<T>(formula(second) - first);
            break;
        }
        case 5: {
            const array counts = astype<T>(sum(formula(source) > 2, 1));
            target -= counts(all, newaxis);
            break;
        }
        case 6: {
            array scratch = zeros_like(source);
            scratch(stretch(1)) = source(0);
            target += scratch;
            break;
        }
        case 7: {
            array& second = any();
            const expr<T> value = formula(source);
            if (&second != &target) tie(target, second).assign(second, value);
            break;
        }
        case 8: {
            const array exponent = full<T>({}, pick(4));
            target = astype<T>(pow(abs(source) / 3, exponent));
            break;
        }
        default: target = formula(source);
        }
    }

    void disturb() {
        array& target = any();
        array& other = any();
        switch (pick(9)) {
        case 0: std::swap(target, other); break;
        case 1: target = eval(formula(other)); break;
        case 2: note(max(target > 1).item() ? other(0, 0).item() : T{}); break;
        case 3: {
            const stream_scope on{stream{}};
            compute();
            break;
        }
        case 4: std::thread{[&] { compute(); }}.join(); break;
        case 5:
            std::thread{[&] {
                const batch_scope theirs;
                compute();
                compute();
            }}.join();
            break;
        case 6: {
            if (&target == &other) break;
            const auto from = std::as_const(other).borrow();
            const auto to = target.borrow();
            testing::copy_elsewhere(from.get(), to.get(), 2, stream::current());
            break;
        }
        case 7: target = astype<T>(cumsum(other > 1, 1)); break;
        default: {
            const int side = 2 + pick(4);
            for (array& each : variables_) each = pad(each, 2, wrap)(slice{0, side}, slice{1, side + 1});
            side_ = side;
        }
        }
    }

    unsigned seed_;
    bool is_recordable_;
    std::mt19937 dice_{seed_};
    int side_ = 4;
    int turn_ = 0;
    std::array<array, 4> variables_;
    std::vector<std::uint64_t> seen_;
};

/// Nearly every statement is a new kernel on a GPU.
unsigned programs_to_try() { return context::current().device().is_host() ? 100 : 1; }
int statements_to_try() { return context::current().device().is_host() ? 80 : 25; }

} // namespace

TEMPLATE_TEST_CASE("random programs give the same bits with and without a scope", "", unsigned, float, half) {
    const testing::never_finishing_unasked slow_device;
    std::uint64_t plain_launches = 0, batched_launches = 0;
    for (unsigned seed = sizeof(TestType); seed < sizeof(TestType) + programs_to_try(); ++seed) {
        CAPTURE(seed);
        random_program<TestType> plain{seed, false}, batched{seed, false};
        plain_launches += testing::launches_in([&] {
            for (int turn = 0; turn < 4; ++turn) plain.run(statements_to_try(), turn);
        });
        batched_launches += testing::launches_in([&] {
            const batch_scope batch;
            for (int turn = 0; turn < 4; ++turn) batched.run(statements_to_try(), turn);
        });
        REQUIRE(plain.results() == batched.results());
    }
    CHECK_UNBATCHED(batched_launches < plain_launches);
}

TEST_CASE("random programs give the same bits when a graph repeats them") {
    const testing::never_finishing_unasked slow_device;
    for (unsigned seed = 0; seed < programs_to_try(); ++seed) {
        CAPTURE(seed);
        random_program<unsigned> plain{seed, true}, recorded{seed, true};
        const graph again = graph::record([&] { recorded.run(statements_to_try()); });
        for (int launch = 0; launch < 2; ++launch) {
            plain.run(statements_to_try());
            again.launch();
        }
        REQUIRE(plain.results() == recorded.results());
    }
}
