"""Opens the programs in examples/, with the settings of a test."""

import re
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples/agents/python"
# No framework may call its makers.
QUIET_FRAMEWORKS = {
    "AGENT_FRAMEWORK_USER_AGENT_DISABLED": "true",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


def source(example, settings, options):
    """Returns an example's text, with more arguments for its client and its adapter."""
    text = (EXAMPLES / example).read_text()
    text, clients = re.subn(r"(Client|Registry)\(\)", lambda m: f"{m[1]}(**{settings})", text)
    assert clients == 1
    return text.replace("suggest=True", f"**{options}")


def definitions(recipe, settings, options):
    """Runs a recipe but for its last line, which asks one question, and returns its names."""
    names = {"__name__": "recipe", "SETTINGS": settings, "OPTIONS": options}
    text, _, _ = source(recipe, "SETTINGS", "OPTIONS").rstrip().rpartition("\n")
    exec(compile(text, EXAMPLES / recipe, "exec"), names)
    return names


def environment(home, url):
    """Returns all the variables for an example, with which only loopback is called."""
    return {
        "HOME": str(home),
        "PATH": "/usr/bin:/bin",
        "HTTPS_PROXY": "http://127.0.0.1:1",
        "NO_PROXY": "127.0.0.1,localhost",
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": url,
        "GOOGLE_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": url,
        "OPENAI_API_KEY": "dummy",
        "OPENAI_BASE_URL": url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
        "DO_NOT_TRACK": "1",
        **QUIET_FRAMEWORKS,
        # A busy machine can take longer to start Claude's program than these allow by default.
        "CLAUDE_CODE_STREAM_CLOSE_TIMEOUT": "300000",
        "MCP_TIMEOUT": "300000",
    }
