CREATE TABLE IF NOT EXISTS flights AS
FROM read_csv(getvariable('sqlminer_flights'), nullstr = 'NA', types = {'time_hour': 'TIMESTAMP'});

CREATE TABLE IF NOT EXISTS weather AS
FROM read_csv(
    getvariable('sqlminer_samples') || '/weather.csv',
    nullstr = 'NA', sample_size = -1, types = {'time_hour': 'TIMESTAMP'}
);

CREATE TABLE IF NOT EXISTS planes AS
FROM read_csv(getvariable('sqlminer_samples') || '/planes.csv', nullstr = 'NA');

CREATE TABLE IF NOT EXISTS airlines AS
FROM read_csv(getvariable('sqlminer_samples') || '/airlines.csv', header = true);

-- One row for each flight: its month, its delay, and what is known before it leaves.
CREATE VIEW IF NOT EXISTS flight_facts AS
SELECT
    f.month, f.hour, isodow(make_date(f.year, f.month, f.day)) AS day_of_week, f.distance,
    w.temp, w.humid, w.wind_speed, w.precip, w.pressure, w.visib,
    p.seats, p.year AS plane_year, f.carrier, f.origin, f.dest, f.arr_delay
FROM flights AS f
LEFT JOIN weather AS w USING (origin, time_hour)
LEFT JOIN planes AS p USING (tailnum);
