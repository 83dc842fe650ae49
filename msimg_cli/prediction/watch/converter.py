"""The lab's own converter, run on each acquisition."""

import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from msimg_cli.readers.choose import is_raw, stem
from msimg_cli.system.errors import MsimgError, UsageError

TIME_LIMIT_S = 3600
_PLACE = re.compile(r"\{(input|output|outdir)\}")


def split_command(command: str) -> list[str]:
    """Words, with quotes around those that hold spaces. A backslash is an ordinary character."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.escape, words.commenters = True, "", ""
    try:
        return list(words)
    except ValueError:
        raise UsageError("--convert: a quotation mark is not closed") from None


@dataclass(frozen=True)
class Converter:
    words: tuple[str, ...]

    @classmethod
    def parse(cls, command: str) -> "Converter":
        """Check now what would otherwise turn every acquisition into an error."""
        words = split_command(command)
        places = set(_PLACE.findall(command))
        if not words or (places and ("input" not in places or len(places) < 2)):
            raise UsageError(
                "--convert: the command needs {input}, and {output} or {outdir}, "
                'as in "msconvert {input} --mzML -o {outdir}"'
            )
        program = shutil.which(words[0])
        if program is None:
            raise MsimgError(f"--convert: {words[0]}: no such program; give its full path")
        if Path(program).suffix.lower() in (".bat", ".cmd"):
            raise UsageError(
                f"--convert: Windows runs {words[0]} through a shell, which would take a file's name "
                "for commands; name the converter's .exe"
            )
        return cls((program, *words[1:], *(() if places else ("{input}", "{output}"))))

    def convert(self, path: Path, folder: Path) -> Path:
        """Convert `path`, which is absolute so that it cannot pass for an option, into the empty `folder`."""
        name = stem(path) if is_raw(path) else path.stem
        places = {"input": path, "output": folder / f"{name}.mzML", "outdir": folder}
        command = [_PLACE.sub(lambda match: str(places[match[1]]), word) for word in self.words]
        try:
            ended = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=TIME_LIMIT_S,
            )
        except subprocess.TimeoutExpired:
            raise MsimgError(f"{path}: the converter had not ended after {TIME_LIMIT_S} s") from None
        if ended.returncode:
            last_words = ended.stdout.decode(errors="replace").strip().rpartition("\n")[2][-200:]
            raise MsimgError(f"{path}: the converter ended with status {ended.returncode}: {last_words}")
        made = [file for file in folder.rglob("*") if file.is_file() and is_raw(file)]
        if len(made) > 1:  # a log or a list of settings beside the spectra
            made = [file for file in made if file.suffix.lower() not in (".txt", ".csv")] or made
        if len(made) != 1:
            raise MsimgError(
                f"{path}: the converter wrote {len(made)} files that msimg can read; have it write one"
            )
        return made[0]
