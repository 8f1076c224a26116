"""Puts skills' instructions back into a prompt, as the Go package modeltext does."""

import json
from collections.abc import Iterable

from .. import _texts


def restore(loads: Iterable[tuple[str, str | None]], budget: int) -> str:
    """Returns the text that restores as many skills as fit in a budget of tokens.

    Args:
        loads: Names and instructions, newest first, which is the order in which they
            claim the budget. A skill whose instructions are None has to be loaded again.
        budget: A skill that does not fit is named and never cut, since half of a
            procedure is worse than none.
    """
    blocks: list[str] = []
    left_out: list[str] = []
    for name, instructions in loads:
        if instructions is None or (cost := _estimate_tokens(instructions)) > budget:
            left_out.append(name)
            continue
        budget -= cost
        quoted = json.dumps(name, ensure_ascii=False)
        blocks.append(_texts.RESTORED_SKILL.format(name=quoted, instructions=instructions))
    lines = [_texts.RESTORED_HEADING, *reversed(blocks)] if blocks else []
    if left_out:
        lines.append(_texts.NOT_RESTORED.format(names=", ".join(left_out)))
    return "\n".join(lines)


def _estimate_tokens(text: str) -> int:
    """Follows the registry: four ASCII characters a token, two of other alphabets, one of CJK."""
    if text.isascii():
        return (len(text) + 3) // 4
    return (sum(1 if c < "\x80" else 2 if c < "\u2e80" else 4 for c in text) + 3) // 4
