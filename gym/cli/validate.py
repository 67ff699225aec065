import sys
from typing import Annotated

from gym.cli.shared import Flat, JsonFlag, print_json, project_settings
from gym.common.errors import GymError
from gym.options import ValidateOptions


def command(*suite: str, options: Annotated[ValidateOptions | None, Flat] = None, as_json: JsonFlag = False) -> int:
    """Check suites, list their scenarios and price a run. It needs no agent and no key, and runs no code from them.

    Example: gym validate personas.yaml

    Args:
        suite: Suite files, folders of them, or names of shipped suites. The default is personas.yaml.
    """
    from gym.tools.validate.printing import print_validation, validation_json
    from gym.tools.validate.validating import validate

    options = options or ValidateOptions()
    if options.accept is not None and options.against is None:
        raise GymError("--accept goes with --against GIT_REF.")
    result = validate(suite, options, project_settings())
    if as_json:
        print_json(validation_json(result))
    else:
        print_validation(result, sys.stdout)
    return result.exit_code
