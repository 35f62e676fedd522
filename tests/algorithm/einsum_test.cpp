// einsum against a loop over all labels, and its grammar against what NumPy gives.

#include "support/tuned_forms.hpp"

#include <kiln/einsum.hpp>

#include <map>

using namespace kiln;
using namespace testing;

namespace {

using extents_of = std::map<char, std::int64_t>;

double value_at(std::size_t operand, std::int64_t position) {
    return static_cast<double>((position + 5 * static_cast<std::int64_t>(operand)) * 2654435761 / 4096 % 3 -
                               1);
}

/// Subscripts with a result and no ellipsis, and operands for them.
class problem {
public:
    problem(std::string text, extents_of extents) : text_(std::move(text)), extents_(std::move(extents)) {
        for (const char letter : ',' + text_) {
            if (letter == ',' || letter == '>')
                groups_.emplace_back();
            else if (letter != '-')
                groups_.back() += letter;
        }
    }

    template <class T, std::size_t Count>
    expr<T> by_kiln() const {
        return [&]<std::size_t... I>(std::index_sequence<I...>) { return einsum(text_, operand<T>(I)...); }
        (std::make_index_sequence<Count>{});
    }

    template <class T>
    bool is_solved_by(const expr<T>& actual) const {
        std::vector<double> expected(static_cast<std::size_t>(actual.size()));
        std::array<std::int64_t, 128> at{};
        const auto position = [&](const std::string& group) {
            std::int64_t found = 0;
            for (const char letter : group)
                found = found * extents_.at(letter) + at.at(static_cast<std::size_t>(letter));
            return found;
        };
        for (bool is_done = false; !is_done;) {
            double term = 1;
            for (std::size_t i = 0; i + 1 < groups_.size(); ++i) term *= value_at(i, position(groups_[i]));
            expected.at(static_cast<std::size_t>(position(groups_.back()))) += term;
            is_done = std::ranges::all_of(extents_, [&](const auto& label) {
                std::int64_t& index = at.at(static_cast<std::size_t>(label.first));
                return (index = (index + 1) % label.second) == 0;
            });
        }
        return actual.shape() == shape_of(groups_.back()) &&
               std::ranges::equal(actual.to_vector(), expected,
                                  [](T x, double y) { return static_cast<double>(x) == y; });
    }

private:
    shape shape_of(const std::string& group) const {
        shape found;
        for (const char letter : group) found.push_back(extents_.at(letter));
        return found;
    }

    template <class T>
    gpu_array<T> operand(std::size_t number) const {
        const shape extents = shape_of(groups_[number]);
        std::vector<T> values(static_cast<std::size_t>(detail::checked_size("test", extents)));
        for (std::size_t i = 0; i < values.size(); ++i)
            values[i] = static_cast<T>(value_at(number, static_cast<std::int64_t>(i)));
        return to_gpu(values, extents);
    }

    std::string text_;
    extents_of extents_;
    std::vector<std::string> groups_;
};

/// Each letter has an extent of 2 to 4.
template <std::size_t Count>
void check_small(std::initializer_list<std::string> texts) {
    for (const std::string& text : texts) {
        extents_of extents;
        for (const char letter : text) {
            if (std::isalpha(letter) != 0) extents[letter] = 2 + letter % 3;
        }
        INFO(text);
        const problem given{text, extents};
        CHECK(given.is_solved_by(given.by_kiln<int, Count>()));
    }
}

} // namespace

TEST_CASE("einsum is the sum over all labels", "[broad]") {
    check_small<1>({"ij->ji", "ii->i", "ii->", "ijk->ki", "iji->ji", "iijj->ji", "iii->i", "->"});
    check_small<2>({"ij,jk->ik", "ij,kj->ki", "i,j->ij", "i,i->", "ij,ij->ij", "bij,bjk->bik", "ij,k->k",
                    "iij,jkk->ik", ",ij->ji", "bhqd,bhkd->bhqk", "abcdef,defghi->ihgabc",
                    "abcdefgh,hgfeijkl->abcdijkl"});
    check_small<3>({"ij,jk,kl->il", "bi,oij,bj->bo", "i,j,k->kji", "ij,jk,ki->", "ai,bi,ci->abc"});
    check_small<5>({"pi,qj,ijkl,rk,sl->pqrs"});
    check_small<9>({"ab,bc,cd,de,ef,fg,gh,hi,ia->"});
}

TEST_CASE("einsum has NumPy's implicit results, ellipses and broadcasting") {
    const auto a = counting({2, 3}), b = counting({3, 2});
    CHECK_ELEMENTS(einsum("ij,jk", a, b), 10, 13, 28, 40);
    CHECK_ELEMENTS(einsum("kj, ji", a, b), 10, 28, 13, 40);
    CHECK(einsum("aB", a).shape() == shape{3, 2});
    CHECK(einsum("ii", counting({3, 3})).item() == 12);
    CHECK_ELEMENTS(einsum("...i,...i", a, a), 5, 50);
    CHECK_ELEMENTS(einsum("i...->...", a), 3, 5, 7);
    CHECK_ELEMENTS(einsum("i...i", counting({2, 3, 2})), 7, 11, 15);
    CHECK_ELEMENTS(einsum("...,...", 2, a(0)), 0, 2, 4);
    CHECK(einsum("...ij,...jk", counting({5, 1, 2, 3}), counting({4, 3, 7})).shape() == shape{5, 4, 2, 7});
    CHECK(einsum("ij...,jk...->ik...", counting({2, 3}), counting({3, 4, 1})).shape() == shape{2, 4, 1});
    CHECK_ELEMENTS(einsum("ij,ij->i", a, to_gpu({1, 2})(all, newaxis)), 3, 24);
    CHECK_ELEMENTS(einsum("ij,jk", counting({2, 0}), counting({0, 1})), 0, 0);
    CHECK(einsum("ij,jk", counting({0, 3}), b).shape() == shape{0, 2});
}

TEST_CASE("einsum sums in the operands' common type") {
    const auto bytes = full({3}, std::int8_t{100});
    STATIC_REQUIRE(holds<std::int8_t, decltype(einsum("i->", bytes))>);
    STATIC_REQUIRE(holds<double, decltype(einsum("i,i", bytes, ones<double>({3})))>);
    CHECK(einsum("i->", bytes).item() == 44);
    CHECK(einsum("i,i", bytes, bytes).item() == 48);
    CHECK_ELEMENTS(einsum("ij,j", counting({2, 2}) > 1, to_gpu({true, true})), false, true);
    CHECK(einsum("i,i", ones<half>({4096}), ones<half>({4096})).item() == 4096);
}

TEST_CASE("einsum picks an order that keeps its partial products small") {
    constexpr std::int64_t n = 1 << 20;
    const auto tall = ones<float>({n, 2}), wide = ones<float>({2, n});
    CHECK(einsum("ij,jk,k->i", tall, wide, wide(0))(5).item() == 2 * n);
    CHECK(einsum("ab,cd,ef,gh,bc,de,fg,h->a", tall, tall, tall, tall, wide, wide, wide, tall(0)).shape() ==
          shape{n});
}

TEST_CASE("the trace of a large product reads both operands along their rows", "[broad]") {
    const auto a = counting<std::int64_t>({2048, 2048}), b = eye<std::int64_t>(2048);
    CHECK(explain(einsum("ij,ji->", a, b)).starts_with("2 kernels"));
    CHECK(einsum("ij,ji->i", a, b)(3).item() == 3 * 2049);
}

TEST_CASE("bad subscripts are refused, with a mark at the label") {
    const auto a = counting({2, 3});
    CHECK_REFUSED(value_error, "'2' at position 4 is out of place", einsum("ij,j2", a, a));
    CHECK_REFUSED(value_error, "'.' at position 1", einsum("i..j", a));
    CHECK_REFUSED(value_error, "'-' at position 5", einsum("ij->i->j", a));
    CHECK_REFUSED(value_error, "',' at position 5", einsum("ij->i,j", a));
    CHECK_REFUSED(value_error, "byte 0xc3", einsum("ié", a));
    CHECK_REFUSED(value_error, "position 4 is a second one", einsum("...i...", a));
    CHECK_REFUSED(value_error, "labels for 2 operands, but there is 1", einsum("ij,jk", a));
    CHECK_REFUSED(value_error, "label 'k', which no operand has\n  ij->ik\n       ^", einsum("ij->ik", a));
    CHECK_REFUSED(value_error, "label 'i' twice", einsum("ij->ii", a));
    CHECK_REFUSED(value_error, "add \"...\"", einsum("i...->i", a));
    CHECK_REFUSED(shape_error, "operand 1 has shape (2, 3), but 3 labels", einsum("ij,ijk", a, a));
    CHECK_REFUSED(shape_error, "but 1 label;", einsum("i", a));
    CHECK_REFUSED(shape_error,
                  "label 'j' has extent 2 in operand 1, of shape (2, 3), but 3 before that\n  ij,jk\n     ^",
                  einsum("ij,jk", a, a));
    CHECK_REFUSED(shape_error, "label 'i' has extent 3", einsum("ii", counting({1, 3})));
    CHECK_REFUSED(shape_error, "an axis of \"...\" has extent 2", einsum("...,...", a, counting({2})));
    CHECK_REFUSED(shape_error, "10 axes", einsum("ab,cd,ef,gh,ij", a, a, a, a, a));
}

TEST_CASE("outer, vecdot and tensordot are NumPy's") {
    CHECK_ELEMENTS(outer(transpose(counting({2, 2})), to_gpu({1, 10})), 0, 0, 2, 20, 1, 10, 3, 30);
    CHECK(outer(counting({}), counting({0})).shape() == shape{1, 0});

    const auto a = counting({2, 3});
    CHECK_ELEMENTS(vecdot(a, a(1)), 14, 50);
    CHECK_ELEMENTS(vecdot(a, to_gpu({1, 2}), 0), 6, 9, 12);
    using number = std::complex<float>;
    CHECK(vecdot(to_gpu({number{0, 1}}), to_gpu({number{0, 2}})).item() == number{2, 0});
    CHECK_REFUSED(shape_error, "one length", vecdot(a, to_gpu({1})));
    CHECK_REFUSED(index_error, "vecdot", vecdot(a, a, 2));

    const auto x = counting({3, 4, 5}), y = counting({4, 3, 2});
    CHECK_ELEMENTS(tensordot(x, y, {1, 0}, {0, 1}), 4400, 4730, 4532, 4874, 4664, 5018, 4796, 5162, 4928,
                   5306);
    CHECK(tensordot(x, y, {{1, 0}, {0, 1}})(0, 0).item() == 4400);
    CHECK(tensordot(x, y, -2, 0).shape() == shape{3, 5, 3, 2});
    CHECK(tensordot(a, a).item() == 55);
    CHECK_ELEMENTS(tensordot(a, transpose(a), 1), 5, 14, 14, 50);
    CHECK(tensordot(a, x, 0).shape() == shape{2, 3, 3, 4, 5});
    CHECK_REFUSED(shape_error, "axis 1 of shape (2, 3) and axis 0 of shape (2, 3)", tensordot(a, a, 1));
    CHECK_REFUSED(shape_error, "from 0 to 2", tensordot(a, x, 3));
    CHECK_REFUSED(shape_error, "do not pair up", tensordot(a, a, {0, 1}, {0}));
    CHECK_REFUSED(value_error, "twice", tensordot(x, x, {0, 0}, {0, 1}));
}

TEST_CASE("cuBLAS gets the pairs that it does better, in place where it can", "[gpu]") {
    const tuned_forms tuned;
    const extents_of attention{{'b', 2}, {'h', 2}, {'q', 64}, {'k', 65}, {'d', 66}},
        plain{{'i', 64}, {'j', 65}, {'k', 66}};
    const std::vector<std::tuple<std::string, extents_of, int>> cases{
        {"ij,jk->ik", plain, 1},
        {"ji,kj->ki", plain, 1},
        {"bqhd,bkhd->bhqk", attention, 1},
        {"bhqk,bkhd->bqhd", attention, 1},
        {"nchw,oc->nohw", {{'n', 2}, {'c', 64}, {'h', 8}, {'w', 8}, {'o', 64}}, 1},
        {"abcd,rc->abrd", {{'a', 2}, {'b', 3}, {'c', 64}, {'d', 64}, {'r', 64}}, 1},
        {"iaj,jbi->ab", {{'a', 128}, {'b', 128}, {'i', 8}, {'j', 9}}, 3}};
    for (const auto& [text, extents, kernels] : cases) {
        const problem given{text, extents};
        const expr<half> result = given.by_kiln<half, 2>();
        INFO(explain(result).substr(0, 300));
        CHECK(explain(result).starts_with(std::to_string(kernels)));
        CHECK(contains(explain(result), "cuBLAS"));
        CHECK(given.is_solved_by(result));
    }
    CHECK(!contains(explain(einsum("bij,bjk->bik", ones<half>({900, 3, 3}), ones<half>({900, 3, 3}))),
                    "cuBLAS"));
}

TEST_CASE("a product by cuBLAS is an expression like any other", "[gpu]") {
    const tuned_forms tuned;
    gpu_array<half> a = eye<half>(64) * 2;
    const auto squared = einsum("ij,jk", a, a);
    const auto sixth = einsum("ij,jk", squared, einsum("ij,jk", squared, squared));
    REQUIRE(contains(explain(sixth), "cuBLAS"));
    CHECK(sum(sixth + squared).item() == 64 * 68);
    a = squared;
    CHECK(max(squared).item() == 16);
    transpose(a) = einsum("ij,jk", a, a);
    CHECK(sum(a).item() == 64 * 16);

    const graph again = graph::record([&] { a = squared; });
    again.launch();
    CHECK(max(a).item() == 256);
}
