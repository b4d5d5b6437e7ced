-- Makes a role that can read the documented views and the comments, but not the key behind the authors' hashes.
-- Run it with psql 15 or later, once threadtone has opened the database, and again after an upgrade:
--   READER_PASSWORD=... psql postgresql://... --file reader.sql [--set role=NAME]
\set ON_ERROR_STOP on
\if :{?role}
\else
    \set role threadtone_reader
\endif
\set password ''
\getenv password READER_PASSWORD
SELECT :'password' = '' AS no_password, to_regclass('threadtone_version') IS NULL AS no_views,
       current_database() AS database, current_schema() AS schema \gset
\if :no_password
    DO $$ BEGIN RAISE 'Set READER_PASSWORD to the password that the role is to have.'; END $$;
\endif
\if :no_views
    DO $$ BEGIN RAISE 'This database has no views yet. Start a worker or run threadtone analyze, then try again.'; END $$;
\endif

BEGIN;
SELECT format('CREATE ROLE %I', :'role') WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = :'role') \gexec
ALTER ROLE :"role" LOGIN PASSWORD :'password' CONNECTION LIMIT 20;
ALTER ROLE :"role" IN DATABASE :"database" SET search_path = :"schema";
ALTER ROLE :"role" SET default_transaction_read_only = on;
ALTER ROLE :"role" SET statement_timeout = '30s';
GRANT CONNECT ON DATABASE :"database" TO :"role";
GRANT USAGE ON SCHEMA :"schema" TO :"role";
GRANT SELECT ON comments TO :"role";
-- threadtone marks its views with this comment. Views of your own are left out.
SELECT format('GRANT SELECT ON %I TO %I', relname, :'role') FROM pg_class
WHERE relnamespace = quote_ident(:'schema')::regnamespace AND obj_description(oid, 'pg_class') = 'Made by threadtone.' \gexec

-- The row of a comment that a moderator removed still holds its text. Other roles keep the rights that they had.
ALTER TABLE comments ENABLE ROW LEVEL SECURITY;
SET LOCAL client_min_messages = warning;
DROP POLICY IF EXISTS "any role" ON comments;
CREATE POLICY "any role" ON comments USING (true);
DROP POLICY IF EXISTS :"role" ON comments;
CREATE POLICY :"role" ON comments AS RESTRICTIVE TO :"role" USING (NOT removed);
COMMIT;
