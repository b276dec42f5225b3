-- A small invented shop. Hashes stand in for random numbers, so every load gives the same rows.
CREATE TEMP MACRO sqlminer_chance(i, salt) AS (hash(hash(i, salt)) % 1000000) / 1000000;
CREATE TEMP MACRO sqlminer_one_of(items, i, salt) AS
    items[1 + CAST(floor(len(items) * sqlminer_chance(i, salt)) AS INTEGER)];

CREATE SCHEMA IF NOT EXISTS retail;

CREATE TABLE IF NOT EXISTS retail.stores AS
SELECT i AS store_id, sqlminer_one_of(['north', 'south', 'east', 'west'], i, 'region') AS region
FROM range(1, 21) AS stores (i);

CREATE TABLE IF NOT EXISTS retail.products AS
SELECT i AS product_id,
    sqlminer_one_of(['garden', 'kitchen', 'toys', 'books'], i, 'category') AS category,
    CAST(3 + 90 * sqlminer_chance(i, 'price') ** 2 AS DECIMAL(8, 2)) AS price
FROM range(1, 201) AS products (i);

CREATE TABLE IF NOT EXISTS retail.customers AS
SELECT *,
    sqlminer_chance(customer_id, 'churn') < CASE
        WHEN plan = 'monthly' AND support_tickets >= 3 THEN 0.85
        WHEN plan = 'monthly' AND signed_up >= DATE '2025-07-01' THEN 0.6
        WHEN support_tickets >= 4 THEN 0.35
        WHEN age IS NULL THEN 0.2
        ELSE 0.05
    END AS churned
FROM (
    SELECT i AS customer_id, 'customer' || i || '@example.com' AS email,
        1 + CAST(floor(20 * sqlminer_chance(i, 'store')) AS INTEGER) AS store_id,
        sqlminer_one_of(['monthly', 'monthly', 'yearly', 'family'], i, 'plan') AS plan,
        CASE WHEN sqlminer_chance(i, 'told') > 0.1
            THEN CAST(18 + 60 * sqlminer_chance(i, 'age') AS INTEGER) END AS age,
        DATE '2023-01-01' + CAST(1095 * sqlminer_chance(i, 'day') AS INTEGER) AS signed_up,
        CAST(floor(6 * sqlminer_chance(i, 'tickets') ** 2) AS INTEGER) AS support_tickets
    FROM range(1, 5001) AS customers (i)
);

CREATE TABLE IF NOT EXISTS retail.sales AS
SELECT i AS sale_id,
    1 + CAST(floor(5000 * sqlminer_chance(i, 'customer')) AS INTEGER) AS customer_id,
    1 + CAST(floor(200 * sqlminer_chance(i, 'product')) AS INTEGER) AS product_id,
    1 + CAST(floor(4 * sqlminer_chance(i, 'quantity') ** 2) AS INTEGER) AS quantity
FROM range(1, 40001) AS sales (i);

CREATE VIEW IF NOT EXISTS retail.customer_activity AS
SELECT customer_id, email, region, plan, age, signed_up, support_tickets,
    count(sale_id) AS purchases, coalesce(sum(quantity * price), 0) AS spend, churned
FROM retail.customers
JOIN retail.stores USING (store_id)
LEFT JOIN retail.sales USING (customer_id)
LEFT JOIN retail.products USING (product_id)
GROUP BY ALL;

DROP MACRO sqlminer_one_of;
DROP MACRO sqlminer_chance;
