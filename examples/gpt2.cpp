// Continues a text with GPT-2, of any size, always taking the likeliest token. It reads and prints token ids:
//
//   gpt2_tokens.py encode "Alan Turing was" | gpt2 "$(gpt2_tokens.py weights)" 20 | gpt2_tokens.py decode
//
// Usage: gpt2 MODEL.safetensors COUNT [LOGITS.npy], where the last gets the scores behind each new token.

#include <kiln/einsum.hpp>
#include <kiln/safetensors.hpp>
#include <kiln/shapes.hpp>

#include <iostream>

using kiln::all;
using kiln::keepdims;
using kiln::slice;
using floats = kiln::gpu_array<float>;
using formula = kiln::expr<float>;
using ids = kiln::gpu_array<std::int64_t>;

namespace {

constexpr std::int64_t head_width = 64;

/// Some files start each name with "transformer.".
struct weights {
    kiln::array_file file;
    std::string prefix = file.contains("transformer.wte.weight") ? "transformer." : "";

    weights operator/(const std::string& part) const { return {file, prefix + part + '.'}; }
    bool has(const std::string& name) const { return file.contains(prefix + name); }
    floats get(const std::string& name) const { return file.get<float>(prefix + name); }
};

struct linear {
    floats weight, bias;

    explicit linear(const weights& from) : weight(from.get("weight")), bias(from.get("bias")) {}
    formula operator()(const formula& x) const { return dot(x, weight) + bias; }
};

struct layer_norm {
    floats gain, bias;

    explicit layer_norm(const weights& from) : gain(from.get("weight")), bias(from.get("bias")) {}
    formula operator()(const formula& x) const {
        return (x - mean(x, -1, keepdims)) / sqrt(var(x, -1, keepdims) + 1e-5F) * gain + bias;
    }
};

formula gelu(const formula& x) { return 0.5F * x * (1 + tanh(0.7978845608F * (x + 0.044715F * x * x * x))); }

formula softmax(const formula& x) {
    const auto odds = exp(x - max(x, {-1}, keepdims));
    return odds / sum(odds, -1, keepdims);
}

struct block {
    layer_norm before_attention, before_network;
    linear to_heads, from_heads, widen, narrow;
    /// For each position so far, its query, key and value in each head.
    floats cache;

    block(const weights& from, std::int64_t positions)
        : before_attention(from / "ln_1"), before_network(from / "ln_2"), to_heads(from / "attn.c_attn"),
          from_heads(from / "attn.c_proj"), widen(from / "mlp.c_fc"), narrow(from / "mlp.c_proj"),
          cache(kiln::empty<float>({positions, 3, from_heads.bias.size() / head_width, head_width})) {}

    /// x and the mask have a row for each new position. The mask has a column for each so far.
    void update(floats& x, const floats& mask) {
        const std::int64_t end = mask.shape()[1], start = end - mask.shape()[0];
        const slice now{start, end}, so_far{0, end};
        cache(now) = reshape(to_heads(before_attention(x)), {end - start, 3, -1, head_width});
        const auto scores = kiln::einsum("qhd,khd->hqk", cache(now, 0), cache(so_far, 1));
        const auto attention = softmax(scores / std::sqrt(float{head_width}) + mask);
        const floats mixed = kiln::einsum("hqk,khd->qhd", attention, cache(so_far, 2));
        x += from_heads(reshape(mixed, x.shape()));
        x += narrow(gelu(widen(before_network(x))));
    }
};

struct gpt2 {
    floats of_tokens, of_positions;
    layer_norm last_norm;
    std::vector<block> blocks;
    std::int64_t seen = 0;

    explicit gpt2(const weights& from)
        : of_tokens(from.get("wte.weight")), of_positions(from.get("wpe.weight")), last_norm(from / "ln_f") {
        while (from.has(fmt::format("h.{}.ln_1.weight", blocks.size())))
            blocks.emplace_back(from / fmt::format("h.{}", blocks.size()), of_positions.shape()[0]);
    }

    /// Reads more tokens, and scores each that may follow.
    floats logits_after(const ids& tokens) {
        const std::int64_t start = std::exchange(seen, seen + tokens.size());
        const floats mask =
            where(kiln::iota<int>(seen) > kiln::iota<int>({tokens.size(), 1}) + start, -INFINITY, 0.0F);
        floats x = take(of_tokens, tokens, 0, kiln::clamp) + of_positions(slice{start, seen});
        for (block& each : blocks) each.update(x, mask);
        return dot(of_tokens, last_norm(x(-1)));
    }
};

std::vector<std::int64_t> read_prompt(std::int64_t vocabulary) {
    std::vector<std::int64_t> prompt{std::istream_iterator<std::int64_t>{std::cin}, {}};
    const auto is_token = [&](std::int64_t id) { return id >= 0 && id < vocabulary; };
    if (prompt.empty() || !std::cin.eof() || !std::ranges::all_of(prompt, is_token))
        throw kiln::value_error(fmt::format("the input must be token ids from 0 to {}", vocabulary - 1));
    return prompt;
}

} // namespace

int main(int argc, char** argv) try {
    const std::int64_t count = argc == 3 || argc == 4 ? std::atoi(argv[2]) : 0;
    if (count < 1) throw kiln::value_error("usage: gpt2 MODEL.safetensors COUNT [LOGITS.npy] < TOKEN_IDS");
    gpt2 model{weights{kiln::load_safetensors(argv[1])}};
    const std::int64_t vocabulary = model.of_tokens.shape()[0], room = model.of_positions.shape()[0];
    const ids prompt = kiln::to_gpu(read_prompt(vocabulary));
    if (prompt.size() + count > room)
        throw kiln::value_error(fmt::format("the prompt and the new tokens may be {} at most", room));

    ids text = kiln::empty<std::int64_t>(count);
    floats history = kiln::empty<float>({argc == 4 ? count : 0, vocabulary});
    const kiln::batch_scope batch;
    const std::int64_t timed = (count + 1) / 2;
    std::optional<kiln::timer> clock;
    // Each token stays on the device, so the host never waits and can queue the next one's work.
    ids next = prompt;
    for (std::int64_t i = 0; i < count; ++i) {
        if (i == count - timed) clock.emplace(); // The first half compiles the kernels.
        const floats logits = model.logits_after(next);
        if (argc == 4) history(i) = logits;
        next = argmax(logits, 0, keepdims);
        text(i) = next(0);
    }
    const std::chrono::duration<double, std::milli> time = clock->elapsed();

    fmt::print("{}\n", fmt::join(text.to_vector(), " "));
    fmt::print(stderr, "{:.3f} ms a token\n", time.count() / static_cast<double>(timed));
    if (argc == 4) kiln::save_npy(argv[3], history);
    return 0;
} catch (const kiln::error& refused) {
    fmt::print(stderr, "gpt2: {}\n", refused.what());
    return 1;
}
