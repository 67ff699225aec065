import json
from importlib import resources
from pathlib import Path

from gym.common.errors import GymError

SCHEMA_FILE = "suite.schema.json"
SKILL_FILES = (".claude/skills/conversation-gym/SKILL.md", ".agents/skills/conversation-gym/SKILL.md")


def command(*, agent: str = "http://localhost:8000/chat", skill: bool = False) -> int:
    """Write a first suite, gym.yaml and a schema for editors. Files that exist are left alone.

    Example: gym init --agent ws://localhost:8765

    Args:
        agent: The agent's URL, or python:module:name, for a new gym.yaml.
        skill: Also write a skill that tells coding assistants how to keep the suite current without weakening it.
    """
    from gym.suite.schema import json_schema

    starter = resources.files("gym.cli") / "starter"
    files = {
        "personas.yaml": (starter / "personas.yaml").read_text(encoding="utf-8"),
        "gym.yaml": (starter / "gym.yaml").read_text(encoding="utf-8").replace("AGENT_URL", json.dumps(agent)),
        SCHEMA_FILE: json.dumps(json_schema(), indent=2) + "\n",
    }
    if skill:
        files |= dict.fromkeys(SKILL_FILES, (starter / "SKILL.md").read_text(encoding="utf-8"))
    for name, content in files.items():
        try:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            with Path(name).open("w" if name == SCHEMA_FILE else "x", encoding="utf-8") as file:
                file.write(content)
            print(f"Wrote {name}")
        except FileExistsError:
            print(f"Kept your {name} as it is")
        except OSError as error:
            raise GymError(f"Cannot write {name}: {error.strerror}.") from None
    print("\nPoint gym.yaml at your agent, then:")
    print("  gym run personas.yaml --tag smoke   # scripts and checks, with no key")
    print(
        "  gym run personas.yaml               # personas and the judge too, with OPENAI_API_KEY or ANTHROPIC_API_KEY"
    )
    return 0
