CREATE TABLE items (id int PRIMARY KEY, embedding vector(3) DEFAULT '[0,0,0]', loose vector, many vector(2)[]);
\d items
COPY items FROM STDIN;
1	[1,2,3]	[1e-7]	{"[1,2]"}
2	\N	\N	\N
\.
\copy items FROM 'testdata/vectors.csv' (FORMAT csv)
COPY (TABLE items ORDER BY id) TO STDOUT;
COPY (TABLE items ORDER BY id) TO STDOUT (FORMAT csv);
TABLE items ORDER BY id;
