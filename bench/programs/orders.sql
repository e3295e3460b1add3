CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, amount REAL, note TEXT);
INSERT INTO customers
    SELECT value, printf('customer %d', value * 7919 % 50021), value % 50
    FROM generate_series(1, 50000);
INSERT INTO orders
    SELECT value, value * 104729 % 50000 + 1, value % 1000 / 10.0, hex(value * 2654435761)
    FROM generate_series(1, 300000);
CREATE INDEX orders_by_customer ON orders(customer);
CREATE INDEX orders_by_note ON orders(note);
SELECT region, count(*), sum(amount) FROM orders JOIN customers ON customer = customers.id
    GROUP BY region ORDER BY 3 DESC LIMIT 1;
UPDATE orders SET note = lower(note) || '-late' WHERE id % 5 = 0;
SELECT count(DISTINCT substr(note, 1, 12)) FROM orders;
