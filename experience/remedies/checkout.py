"""What a plain clone leaves out. Any program may trip over it, in any words."""

import re
from collections.abc import Iterator

from toedac.experience.fixes.slots import Values
from toedac.experience.remedies.repository import Repository, settings_in
from toedac.experience.remedies.scene import Scene, finder
from toedac.storage.files.looking import bytes_of, text_of

_LAST = 20_000
_POINTER = re.compile(rb"version \S+\noid sha256:[0-9a-f]{64}\nsize \d+\n")


@finder
def empty_submodule(scene: Scene) -> Iterator[Values]:
    """One that the error, or the command that lacked something, names."""
    repository = Repository.around(scene.workspace)
    if repository is None:
        return
    declared = settings_in(repository.top / ".gitmodules")
    paths = [values[0] for key, values in declared.items() if key.endswith(".path")]
    lacking = scene.diagnosis.failure_class in ("missing-file", "missing-dependency")
    said = f"{scene.output[-_LAST:]}\n{scene.command}" if lacking else scene.diagnosis.cause
    names = {part for name in scene.named("module", "path") for part in re.split(r"[./]", name)[:1]}
    for folder in filter(None, (scene.inside(repository.top / path) for path in paths)):
        spelt = scene.spelt(folder)
        named = re.search(rf"(?:(?<![\w.-])|(?<=-[IL])){re.escape(spelt)}(?![\w-]|\.\w)", said)
        meant = named or (lacking and folder.name in names)
        if meant and not (folder.is_dir() and any(folder.iterdir())):
            yield {"folder": spelt}


@finder
def large_file_pointer(scene: Scene) -> Iterator[Values]:
    repository = Repository.around(scene.workspace)
    if repository and "filter=lfs" in text_of(repository.top / ".gitattributes"):
        words = re.findall(r"[\w./-]+", f"{scene.command} {scene.output[-_LAST:]}")
        for name in [*dict.fromkeys(word for word in words if "." in word[1:-1])][-50:]:
            for file in scene.existing(name):
                if _POINTER.match(bytes_of(file, 200)):
                    yield {"file": scene.spelt(file)}
