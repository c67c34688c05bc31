"""Synthetic readings. One member leans on the column that drifts, and the other does not."""

import numpy as np
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

X = np.random.default_rng(0).normal(size=(200, 2))
ROWS = [{"level": float(level), "drift": float(drift)} for level, drift in X[:30]]
by_level = [("pick", FunctionTransformer(lambda x: x[:, :1])), ("tree", DecisionTreeRegressor())]
members = [("by_level", Pipeline(by_level)), ("linear", LinearRegression())]
stack = StackingRegressor(members, LinearRegression(), cv=2).fit(X, X.sum(axis=1))


def predict(row):
    return float(stack.predict(np.array([[row["level"], row["drift"]]]))[0])
