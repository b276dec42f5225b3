-- The suite's generated tables, besides `orders`. They use the macros of ../orders.sql.

-- `orders` with x1 in place of x1 * x2, so that every effect shows in one column.
CREATE OR REPLACE TEMP MACRO orders_without_product(first, n) AS TABLE
SELECT * EXCLUDE (y, amount, i, signal),
    (u(i, 22) < 1 / (1 + exp(-(signal + 0.7 * x1 * x2 - 0.7 * x1))))::INTEGER AS y
FROM orders_with_signal(first, n);

-- A class of about 1%, with columns of up to 800 categories. `agent` has no effect.
CREATE OR REPLACE TEMP MACRO claims(first, n) AS TABLE
WITH base AS (
    SELECT i, level(i, 0, 800) AS garage, level(i, 1, 250) AS district, level(i, 2, 60) AS model,
        level(i, 3, 600) AS agent, level(i, 4, 6) AS cover,
        round(exp(7 + gauss(i, 5)), 2) AS amount, (18 + 60 * pow(u(i, 6), 1.4))::INTEGER AS age,
        floor(-400 * ln(u(i, 7)))::INTEGER AS days_insured, level(i, 8, 5) AS earlier_claims,
        floor(24 * u(i, 9))::INTEGER AS hour, CASE WHEN u(i, 10) > 0.3 THEN gauss(i, 11) END AS credit,
        gauss(i, 12) AS mileage
    FROM range(first, first + n) AS r(i)
)
SELECT 'garage_' || garage AS garage, 'district_' || district AS district, 'model_' || model AS model,
    'agent_' || agent AS agent, 'cover_' || cover AS cover,
    amount, age, days_insured, earlier_claims, hour, credit, mileage,
    (u(i, 13) < 1 / (1 + exp(6.1
        - 2 * (u(garage, 14) < 0.04)::INTEGER - 0.5 * gauss(district, 15) - 0.3 * gauss(model, 16)
        - 0.5 * (ln(amount) - 7) - 1.2 * (days_insured < 30)::INTEGER - 0.25 * earlier_claims
        - 0.9 * (hour < 5 AND age < 30)::INTEGER + 0.4 * coalesce(credit, -0.5))))::INTEGER AS y
FROM base;

-- A number made of many smooth interactions. Four of the sixteen columns have no effect.
CREATE OR REPLACE TEMP MACRO yields(first, n) AS TABLE
WITH base AS (
    SELECT i, u(i, 0) AS x0, u(i, 1) AS x1, u(i, 2) AS x2, u(i, 3) AS x3, u(i, 4) AS x4, u(i, 5) AS x5,
        gauss(i, 6) AS x6, gauss(i, 7) AS x7, gauss(i, 8) AS x8, gauss(i, 9) AS x9,
        exp(gauss(i, 10) / 2) AS x10, exp(gauss(i, 11) / 2) AS x11,
        u(i, 12) AS x12, u(i, 13) AS x13, gauss(i, 14) AS x14, gauss(i, 15) AS x15
    FROM range(first, first + n) AS r(i)
)
SELECT * EXCLUDE (i),
    4 * sin(pi() * x0 * x1) + 6 * (x2 - 0.5) * (x3 - 0.3) + 2 * x4 * tanh(x6) + x5 * x7
    + 3 * exp(-(x8 * x8 + x9 * x9) / 2) + 2 * x10 / (1 + x11) + cos(3 * x2 + x6) + x0 * x4 * x9
    + 2 * sqrt(x3 * x10) + 1.5 * gauss(i, 16) AS y
FROM base;
