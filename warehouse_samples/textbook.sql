CREATE TABLE IF NOT EXISTS buys_computer AS
FROM read_csv(getvariable('sqlminer_samples') || '/buys_computer.csv', header = true, all_varchar = true);

CREATE TABLE IF NOT EXISTS employees AS
FROM read_csv(getvariable('sqlminer_samples') || '/employees.csv', header = true, all_varchar = true);
