#!/usr/bin/env python3
"""The tokenizer for gpt2.cpp. It needs `pip install tokenizers huggingface_hub`.

Usage: gpt2_tokens.py encode TEXT       prints the text's token ids
       gpt2_tokens.py decode            prints the text of the ids that it reads
       gpt2_tokens.py weights [MODEL]   fetches a model, by default openai-community/gpt2, and prints its path
"""

import sys

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "openai-community/gpt2"

match sys.argv[1:]:
    case ["encode", text]:
        print(*Tokenizer.from_pretrained(MODEL).encode(text).ids)
    case ["decode"]:
        print(Tokenizer.from_pretrained(MODEL).decode([int(word) for word in sys.stdin.read().split()]))
    case ["weights", *model] if len(model) <= 1:
        print(hf_hub_download(model[0] if model else MODEL, "model.safetensors"))
    case _:
        sys.exit(__doc__)
