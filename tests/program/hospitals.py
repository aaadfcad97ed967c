"""Synthetic patients of three hospitals, each of which saves its table in a way of its own.

`python hospitals.py FOLDER` writes the files of examples/hospitals.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

WARDS = ["Chirurgie", "Gériatrie", "Médecine interne", "Urgences"]


def patients(count, seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "patient_id": [f"{seed}-{index:04}" for index in range(count)],
            "admitted": pd.Timestamp("2021-01-01")
            + pd.to_timedelta(random.integers(1200, size=count), "D"),
            "age": random.integers(20, 95, count),
            "ward": random.choice(WARDS, count),
            "smoker": random.random(count) < 0.3,
            "creatinine": random.lognormal(0, 0.3, count).round(2),
            "cost": random.lognormal(8, 0.6, count).round(2),
        }
    )
    risk = (rows.age - 60) / 12 + 1.5 * rows.smoker + 3 * (rows.creatinine - 1)
    risk += 1.5 * (rows.ward == "Urgences") - 3
    rows["readmitted"] = np.where(random.logistic(size=count) < risk, "yes", "no")
    rows.loc[random.random(count) < 0.1, "creatinine"] = np.nan
    rows.loc[random.random(count) < 0.05, "ward"] = None
    return rows


def as_french_excel(rows, file):
    shown = rows.assign(
        admitted=rows.admitted.dt.strftime("%d/%m/%Y"),
        smoker=rows.smoker.map({True: "yes", False: "no"}),
        cost=[f"{cost:,.2f} €".replace(",", "\xa0").replace(".", ",") for cost in rows.cost],
    )
    shown.to_csv(file, sep=";", decimal=",", index=False, encoding="cp1252", lineterminator="\r\n")


def as_workbook(rows, file):
    with pd.ExcelWriter(file) as book:
        rows.iloc[:, ::-1].to_excel(book, sheet_name="Patients", index=False, startrow=2)
        book.sheets["Patients"]["A1"] = "Readmissions (synthetic)"


def as_american_csv(rows, file):
    shown = rows.assign(
        admitted=rows.admitted.dt.strftime("%m/%d/%Y"),
        cost=rows.cost.map("{:,.2f}".format),
        ward=rows.ward.str.upper(),
    )
    shown.rename(columns=str.title).to_csv(file, index=False, na_rep="NA")


def write(folder):
    """Returns each site's rows, and the new ones."""
    sites = [patients(400, seed) for seed in (1, 2, 3)]
    as_french_excel(sites[0], folder / "north.csv")
    as_workbook(sites[1], folder / "south.xlsx")
    as_american_csv(sites[2], folder / "east.csv")
    new = patients(100, 4)
    new.drop(columns="readmitted").to_csv(folder / "new.csv", index=False)
    return sites, new


if __name__ == "__main__":
    write(Path(sys.argv[1]))
