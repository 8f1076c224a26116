"""Prints the instructions of the skill that best fits a need. It uses no framework.

pip install ./python
python plain_client.py "Write the release notes"
"""

import sys

import skillreg

client = skillreg.Client()
results = client.search(sys.argv[1])
if not results:
    sys.exit("No skill fits.")
print(client.load(results[0].name).instructions)
