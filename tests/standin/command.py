"""`python -m tests.standin.command`: gpulens, telling the stand-in how each cubin was built."""

import sys

from tests.standin.load_module import note_recipe
from tui.cli.main import main
from tui.engine.devices.gpu_launcher import BLOCK_TABLE
from tui.engine.runner.session import Session
from tui.engine.runner.signatures import variables_of


def noting(image_of):
    def image(session, built, variables):
        made = image_of(session, built, variables)
        if session.gpu:
            table = [BLOCK_TABLE] * (BLOCK_TABLE.encode() in made)
            note_recipe(made, built.recipe, [*dict.fromkeys([*variables_of(built), *table])])
        return made

    return image


if __name__ == "__main__":
    Session.image = noting(Session.image)
    sys.exit(main())
