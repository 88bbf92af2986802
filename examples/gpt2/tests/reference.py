"""Writes reference.json: what Hugging Face's transformers makes of a prompt with distilgpt2, in f32.

    python3 reference.py > reference.json
"""

import json

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL, PROMPT, STEPS = "distilbert/distilgpt2", "The café by the old stone bridge serves the best", 4
# Every so many logits are kept.
STRIDE = 503


def main() -> None:
    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModelForCausalLM.from_pretrained(MODEL)
    tokens, logits = tokenizer.encode(PROMPT), []
    for _ in range(STEPS):
        with torch.no_grad():
            scores = model(torch.tensor([tokens])).logits[0, -1]
        tokens.append(int(scores.argmax()))
        logits.append([round(score, 3) for score in scores[::STRIDE].tolist()])
    text = tokenizer.decode(tokens)
    print(json.dumps({"model": MODEL, "prompt": PROMPT, "text": text, "tokens": tokens, "stride": STRIDE, "logits": logits}))


if __name__ == "__main__":
    main()
