COPY author (id, name, born) FROM stdin;
3	Woolf	1882
\.
