-- Which passengers and crew of the Titanic were likeliest to survive? Each row is a count.
SELECT CONFIRM([Class, Sex, Age], Survived, weight := Freq)
FROM 'examples/data/titanic.csv'
ORDER BY rr_safe DESC;
