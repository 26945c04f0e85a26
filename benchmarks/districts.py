"""How often a district is warned of: where it is right, and where the home was moved out of it."""

import numpy as np

from benchmarks.comparison import MARKETS, scored, trained
from benchmarks.figures import figure, heading

# Each market's origin, and its columns of the district and the coordinates.
CASES = {
    "Seattle": ("2016-07", "area", "latitude", "longitude"),
    "King County": ("2015-02", "zipcode", "lat", "long"),
}
NEAR_DEGREES = 0.02  # About 2 km.


def main() -> None:
    for name, (origin, district, *place) in CASES.items():
        market = MARKETS[name]
        earlier, later = market.around(origin)
        model, later = trained(earlier, market.target), later.drop(columns=list(market.unfitted))
        heading(f"{name}: `inconsistent` on {len(later):,} later sales")
        others = later.sample(frac=1, random_state=0).set_index(later.index)
        moved = later.assign(**others[place])[others[district] != later[district]]
        points, levels = later[place].to_numpy(), later[district].to_numpy()
        gaps = np.linalg.norm(points[:, None] - points, axis=2)
        across = np.abs(np.where(levels[:, None] == levels, np.inf, gaps) - NEAR_DEGREES).argmin(1)
        nearby = later.assign(**dict(zip(place, points[across].T, strict=True)))
        for case, rows in (
            ("as they are", later),
            ("moved to a sale of another district", moved),
            ("moved to one that is about 2 km away", nearby),
        ):
            warned = scored(model, rows)["warnings"].str.contains(
                f'inconsistent: [^|]*"{district}"'
            )
            figure(f"share warned of, {case}", warned.mean())


if __name__ == "__main__":
    main()
