#!/usr/bin/env python3
"""Prints a JSON summary of a delimited text file."""

import argparse
import csv
import json
import re
from collections import Counter

KINDS = {
    "empty": re.compile(r""),
    "zero-padded": re.compile(r"0\d+"),
    "number": re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"),
    "date": re.compile(r"\d{4}-\d\d-\d\d([T ].*)?"),
}


def kind_of(value: str) -> str:
    return next((kind for kind, form in KINDS.items() if form.fullmatch(value)), "text")


def profile(path: str, encoding: str) -> dict[str, object]:
    with open(path, newline="", encoding=encoding) as file:
        delimiter = max(",;\t|", key=file.readline().count)
        file.seek(0)
        rows = [tuple(row) for row in csv.reader(file, delimiter=delimiter) if row]
    if not rows:
        raise ValueError("the file is empty")
    header, body = rows[0], rows[1:]
    columns = []
    for index, name in enumerate(header):
        values = [row[index].strip() for row in body if index < len(row)]
        counts = Counter(value for value in values if value)
        columns.append(
            {
                "name": name,
                "kinds": Counter(map(kind_of, values)),
                "distinct": len(counts),
                "commonest": counts.most_common(3),
            }
        )
    return {
        "delimiter": delimiter,
        "rows": len(body),
        "ragged_rows": sum(len(row) != len(header) for row in body),
        "duplicate_rows": len(body) - len(set(body)),
        "columns": columns,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--encoding", default="utf-8-sig")
    args = parser.parse_args()
    try:
        print(json.dumps(profile(args.file, args.encoding), indent=2))
    except (OSError, LookupError, ValueError, csv.Error) as error:
        parser.exit(1, f"{args.file}: {error}\n")


if __name__ == "__main__":
    main()
