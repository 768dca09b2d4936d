"""Any program will do: the arguments are JSON on standard input, and standard output is the output."""

import json
import sys

args = json.load(sys.stdin)
print(json.dumps({"words": len(args["text"].split())}))
