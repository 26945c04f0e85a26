"""The constant route: FastAPI with a typed body and answer, and no model."""

from fastapi import FastAPI
from pydantic import BaseModel


class District(BaseModel):
    longitude: float
    latitude: float
    housing_median_age: float
    total_rooms: float
    total_bedrooms: float
    population: float
    households: float
    median_income: float


class Price(BaseModel):
    prediction: float


app = FastAPI()


@app.post("/predict")
async def predict(district: District) -> Price:
    return Price(prediction=1.0)
