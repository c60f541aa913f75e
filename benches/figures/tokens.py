"""Answers each line, a JSON string, with the number of its tokens."""

import json
import sys

from tokenizers import Tokenizer

tokenizer = Tokenizer.from_file(sys.argv[1])
for line in sys.stdin:
    print(len(tokenizer.encode(json.loads(line)).ids), flush=True)
