#!/usr/bin/env python3
"""Checks examples/gpt2 against the transformers package, which it needs, with torch.

By default it fetches the real weights, and compares the logits and the greedy tokens after a prompt. With
--random it needs no network: it makes weights of GPT-2 small's shape. With --time it also times a token in
both. The example takes its device from KILN_DEVICE, and PyTorch takes a GPU if there is one.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy
import torch
from huggingface_hub import hf_hub_download
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

PROMPT = "Alan Turing theorized that computers would one day become"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def run_example(
    program: str, weights: str, prompt: list[int], count: int, *more: str
) -> subprocess.CompletedProcess[str]:
    ids = " ".join(map(str, prompt))
    done = subprocess.run([program, weights, str(count), *more], input=ids, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done


def greedy(model: GPT2LMHeadModel, prompt: list[int], count: int) -> tuple[torch.Tensor, float]:
    """The logits behind each new token, and as the example does, milliseconds a token in the second half."""
    tokens, cache, history = torch.tensor([prompt], device=DEVICE), None, []
    for i in range(count):
        if i == count // 2:
            tokens.cpu()
            start = time.perf_counter()
        result = model(tokens, past_key_values=cache, use_cache=True)
        tokens, cache = result.logits[:, -1:].argmax(-1), result.past_key_values
        history.append(result.logits[0, -1])
    tokens.cpu()
    milliseconds = 1e3 * (time.perf_counter() - start) / (count - count // 2)
    return torch.stack(history).cpu(), milliseconds


def agrees(program: str, weights: str, model: GPT2LMHeadModel, prompt: list[int], count: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        printed = run_example(program, weights, prompt, count, f"{folder}/logits.npy").stdout
        logits = numpy.load(f"{folder}/logits.npy")
    expected = greedy(model, prompt, count)[0].numpy()
    are_same = list(map(int, printed.split())) == expected.argmax(1).tolist()
    error = float(abs(logits - expected).max() / abs(expected).max())
    print(f"{count} tokens {'agree' if are_same else 'DIFFER'}; logits differ by {error:.1e} of the largest")
    return are_same and error < 1e-4


def compare_times(program: str, weights: str, model: GPT2LMHeadModel) -> None:
    for length in (8, 768):
        prompt = list(range(length))
        # The first run fills the kernel cache.
        runs = [run_example(program, weights, prompt, 256).stderr.splitlines()[-1] for _ in range(2)]
        print(f"positions {length + 128} to {length + 256}: kiln {runs[1]};", end=" ")
        print(f"PyTorch {greedy(model, prompt, 256)[1]:.3f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built example")
    parser.add_argument("models", nargs="*", default=["distilbert/distilgpt2", "openai-community/gpt2"])
    parser.add_argument("--tokens", type=int, default=24)
    parser.add_argument("--random", action="store_true")
    parser.add_argument("--time", action="store_true")
    given = parser.parse_args()

    torch.set_grad_enabled(False)
    are_right = True
    with tempfile.TemporaryDirectory() as folder:
        for name in ["random weights"] if given.random else given.models:
            if given.random:
                torch.manual_seed(0)
                # With the usual small weights, the model would repeat one token.
                with torch.device(DEVICE):
                    model = GPT2LMHeadModel(GPT2Config(initializer_range=0.06))
                model.save_pretrained(folder)
                weights, prompt = str(Path(folder, "model.safetensors")), list(range(100, 110))
            else:
                model = GPT2LMHeadModel.from_pretrained(name).to(DEVICE)
                weights = hf_hub_download(name, "model.safetensors")
                prompt = AutoTokenizer.from_pretrained(name).encode(PROMPT)
            print(name, end=": ", flush=True)
            are_right &= agrees(given.program, weights, model.eval(), prompt, given.tokens)
            if given.time:
                compare_times(given.program, weights, model)
    sys.exit(0 if are_right else 1)


if __name__ == "__main__":
    main()
