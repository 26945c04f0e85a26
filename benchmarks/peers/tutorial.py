"""FastAPI, pandas and `model.predict`, as tutorials have it."""

import joblib
import pandas as pd
from fastapi import FastAPI

from benchmarks.peers.constant import District, Price

app, model = FastAPI(), joblib.load("tutorial.joblib")


@app.post("/predict")
def predict(district: District) -> Price:
    return Price(prediction=model.predict(pd.DataFrame([district.model_dump()]))[0])


@app.post("/batch")
def batch(districts: list[District]) -> list[Price]:
    frame = pd.DataFrame([district.model_dump() for district in districts])
    return [Price(prediction=price) for price in model.predict(frame)]
