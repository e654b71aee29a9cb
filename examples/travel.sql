-- Lets the guides live through a month in a minute: CALL travel_to('2026-03-02 09:00') stops batchrecon's clock there,
-- for this session. It takes a superuser. Use it only in a throwaway database, such as that of "make psql".
CREATE PROCEDURE public.travel_to(moment timestamptz) LANGUAGE sql AS $$
    SELECT set_config('batchrecon.test_clock', extract(epoch FROM moment)::text, false)
$$;
SET search_path = public, batchrecon;
SET TimeZone = 'UTC';
