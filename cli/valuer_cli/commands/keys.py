"""`valuer keys`"""

import json
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from valuer_cli import options
from valuer_cli.options import DEFAULT_STORE
from valuer_cli.terminal import aligned, print_err, print_out

app = typer.Typer(help="Add, list and revoke the service's named keys.", no_args_is_help=True)

Name = Annotated[str, Argument(help="The person or the program, as the log will name them.")]
ROLES = "value: values, and reads its own. review: also reads all, and reviews. admin: also sales."


@app.command()
def add(
    name: Name,
    role: Annotated[Literal["value", "review", "admin"], Option(help=ROLES)] = "value",
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Make a key and print it, once. From then on, the service needs a key of every caller."""
    from valuer.store.keys import KeyFile

    print_out(KeyFile(models).add(name, role))
    print_err(
        f"That is the key of {name}, with the role {role}. Keep it now: "
        f"{models.absolute()} holds only its hash."
    )


@app.command("list")
def list_keys(as_json: options.AsJson = False, models: options.Models = DEFAULT_STORE) -> None:
    """Show each key's name and role, and when it was made and revoked."""
    from valuer.store.keys import KeyFile

    keys = KeyFile(models).read()
    if as_json:
        print_out(json.dumps([key.model_dump(exclude={"sha256"}) for key in keys], indent=1))
    elif keys:
        rows = [(key.name, key.role, key.created, key.revoked or "") for key in keys]
        print_out(aligned([("Name", "Role", "Created", "Revoked"), *rows]))
    else:
        print_out(f"{models} has no keys. Make one with `valuer keys add NAME --role value`.")


@app.command()
def revoke(name: Name, models: options.Models = DEFAULT_STORE) -> None:
    """End a key. Its valuations and reviews stay in the log."""
    from valuer.store.keys import KeyFile

    KeyFile(models).revoke(name)
    print_out(f"The key of {name} is revoked. A running service refuses it within five seconds.")
