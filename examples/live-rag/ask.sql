SYNC;
SELECT * FROM answer(:'question');
