"""The whole `imgquant segment -k 10` process beside `pngquant --nofs 10`, on photos as PNG."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from common import print_setup, print_table, psnr, read_photo, timed
from PIL import Image


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("photos", type=Path, nargs="+")
    print_setup()
    run = partial(subprocess.run, check=True, capture_output=True)
    print("pngquant", run(["pngquant", "--version"], text=True).stdout)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "photo.png"), Path(folder, "output.png")
        ours = [sys.executable, "-m", "imgquant", "segment", source, "-k", "10", "-f", "-o", output]
        theirs = ["pngquant", "--nofs", "10", source, "-f", "-o", output]
        for path in arguments.parse_args().photos:
            image = read_photo(path)
            Image.fromarray(image).save(source)
            run(ours)
            row = [f"{path.name}, {image.size / 3e6:.1f} MP"]
            for command in (ours, theirs):
                _, seconds = timed(partial(run, command), budget=15)
                size, quality = output.stat().st_size, psnr(image, read_photo(output))
                row.append(f"{seconds:.2f} s, {size / 1000:,.0f} kB, {quality:.2f} dB")
            rows.append(row)
        empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
        _, first_run = timed(partial(run, ours, env=empty_cache), repeats=1)
    print_table(["Photo", "imgquant", "pngquant"], rows)
    print(f"First run on the last photo, compiling included: {first_run:.1f} s")


if __name__ == "__main__":
    main()
