"""Gives each ticket of one shard the team whose description is nearest in meaning."""

import argparse
import csv
import json
import math
import os
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tokenizers import Padding, Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH_SIZE = 32
MOST_TOKENS = 256


def fetch(file: str) -> str:
    """With the file in the cache, the hub is not even asked for a newer one."""
    cached = try_to_load_from_cache(MODEL, file)
    if isinstance(cached, str):
        print(f"{file} is in the cache")
        return cached
    print(f"downloading {file}")
    return str(hf_hub_download(MODEL, file))


class Encoder:
    def __init__(self) -> None:
        tokenizer = Tokenizer.from_file(fetch("tokenizer.json"))
        tokenizer.truncation = Truncation(max_length=MOST_TOKENS)
        tokenizer.padding = Padding()
        self.tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        # By default it would use every core of the node.
        options.intra_op_num_threads = math.ceil(float(os.environ["JOBSUBMIT_CPUS"]))
        self.model = onnxruntime.InferenceSession(fetch("onnx/model_quantized.onnx"), options)

    def embed(self, texts: list[str]) -> np.ndarray:
        """For each text, the mean of its tokens' vectors, scaled to length 1."""
        encoded = self.tokenizer.encode_batch(texts)
        ids = np.array([text.ids for text in encoded], np.int64)
        mask = np.array([text.attention_mask for text in encoded], np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        sums = (self.model.run(None, inputs)[0] * mask[:, :, None]).sum(axis=1)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--shard", type=int, required=True)
    parser.add_argument("--shards", type=int, required=True)
    args = parser.parse_args()
    teams = json.loads((args.data / "teams.json").read_text(encoding="utf-8"))
    with (args.data / "tickets.csv").open(newline="", encoding="utf-8-sig") as file:
        tickets = list(csv.DictReader(file))[args.shard :: args.shards]

    encoder, names = Encoder(), list(teams)
    team_vectors = encoder.embed(list(teams.values()))
    with Path(os.environ["JOBSUBMIT_OUTPUT_DIR"], "predictions.jsonl").open("w") as out:
        for start in range(0, len(tickets), BATCH_SIZE):
            batch = tickets[start : start + BATCH_SIZE]
            scores = encoder.embed([ticket["text"] for ticket in batch]) @ team_vectors.T
            for ticket, row in zip(batch, scores, strict=True):
                best = {"team": names[row.argmax()], "score": round(float(row.max()), 3)}
                print(json.dumps({"id": ticket["id"], **best}), file=out)


if __name__ == "__main__":
    main()
