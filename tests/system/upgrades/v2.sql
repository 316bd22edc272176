SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;


INSERT INTO cairn.analyzer (version) VALUES
	(2);



INSERT INTO cairn.audit (id, at, org_id, scope_id, scope, actor, via, client, action, target, details) OVERRIDING SYSTEM VALUE VALUES
	(1, '2026-12-31 01:55:02.874731+00', 1, 1, 'local', '(operator)', 'system', '', 'scope.created', 'local', '{}'),
	(2, '2026-12-31 01:55:02.882499+00', 1, 1, 'local', '(operator)', 'system', '', 'user.created', 'admin', '{}'),
	(3, '2026-12-31 01:55:02.893314+00', 1, 1, 'local', '(operator)', 'system', '', 'grant.given', 'admin', '{"role": "maintainer", "origin": "direct", "cascade": true}'),
	(4, '2026-12-31 01:55:02.897358+00', 1, 1, 'local', '(operator)', 'system', '', 'link.issued', 'admin', '{}'),
	(5, '2026-12-31 01:55:04.455368+00', 3, 3, 'acme', '(operator)', 'system', '', 'scope.created', 'acme', '{}'),
	(6, '2026-12-31 01:55:04.460543+00', 3, 3, 'acme', '(operator)', 'system', '', 'user.created', 'wren', '{}'),
	(7, '2026-12-31 01:55:04.467553+00', 3, 5, 'acme/web', '(operator)', 'system', '', 'scope.created', 'acme/web', '{}'),
	(8, '2026-12-31 01:55:04.473638+00', 3, 5, 'acme/web', '(operator)', 'system', '', 'grant.given', 'wren', '{"role": "writer", "origin": "direct", "cascade": false}'),
	(9, '2026-12-31 01:55:04.486492+00', 3, 3, 'acme', '(operator)', 'system', '', 'token.issued', 'wren', '{"client": "laptop", "credential": "363cb4de-fc37-46ab-abcc-8d110ab24dd3"}'),
	(10, '2026-12-31 01:55:04.492218+00', 3, 3, 'acme', '(operator)', 'system', '', 'user.created', 'rui', '{}'),
	(11, '2026-12-31 01:55:04.497527+00', 3, 5, 'acme/web', '(operator)', 'system', '', 'grant.given', 'rui', '{"role": "reader", "origin": "direct", "cascade": false}'),
	(12, '2026-12-31 01:55:04.504635+00', 3, 3, 'acme', '(operator)', 'system', '', 'token.issued', 'rui', '{"client": "laptop", "credential": "ed97310a-b3de-40a1-9d73-a62ffd53adfd"}'),
	(13, '2026-12-31 01:55:04.508186+00', 3, 3, 'acme', '(operator)', 'system', '', 'user.created', 'mai', '{}'),
	(14, '2026-12-31 01:55:04.513222+00', 3, 5, 'acme/web', '(operator)', 'system', '', 'grant.given', 'mai', '{"role": "maintainer", "origin": "direct", "cascade": false}'),
	(15, '2026-12-31 01:55:04.5207+00', 3, 3, 'acme', '(operator)', 'system', '', 'token.issued', 'mai', '{"client": "laptop", "credential": "047e09b1-a821-42c6-9727-2c5fce266c3f"}'),
	(16, '2026-12-31 01:55:04.567629+00', 3, 3, 'acme', '(operator)', 'system', '', 'link.issued', 'mai', '{}'),
	(17, '2026-12-31 01:55:04.643108+00', 3, 3, 'acme', 'mai', 'browser', '', 'browser.issued', 'mai', '{"by": "link", "credential": "6fb18cc3-237a-4ed7-9a4d-c9f023344ef1"}'),
	(18, '2026-12-31 01:55:04.799727+00', 3, 5, 'acme/web', 'wren', 'token', 'laptop', 'memory.created', 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', '{"revision": 1}'),
	(19, '2026-12-31 01:55:04.834707+00', 3, 5, 'acme/web', 'wren', 'token', 'laptop', 'memory.review_requested', 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', '{"revision": 1}'),
	(20, '2026-12-31 01:55:04.874512+00', 3, 5, 'acme/web', 'mai', 'browser', '', 'memory.approved', 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', '{"revision": 1, "approved_via": "link"}'),
	(21, '2026-12-31 01:55:05.074897+00', 3, 5, 'acme/web', 'wren', 'token', 'laptop', 'memory.revised', 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', '{"revision": 2}'),
	(22, '2026-12-31 01:55:05.079078+00', 3, 5, 'acme/web', 'wren', 'token', 'laptop', 'memory.review_requested', 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', '{"revision": 2}'),
	(23, '2026-12-31 01:55:05.128887+00', 3, 5, 'acme/web', 'rui', 'token', 'laptop', 'memory.flagged', 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', '{"revision": 1}'),
	(24, '2026-12-31 01:55:05.16469+00', 3, 5, 'acme/web', 'wren', 'token', 'laptop', 'memory.created', '43d93c0b-d621-4d38-b398-361fb395f971', '{"revision": 1}'),
	(25, '2026-12-31 01:55:05.198047+00', 3, 5, 'acme/web', 'wren', 'token', 'laptop', 'memory.created', '82481937-22ae-4b94-a8f7-51329804963c', '{"revision": 1}'),
	(26, '2026-12-31 01:55:05.207588+00', 3, 5, 'acme/web', 'wren', 'token', 'laptop', 'memory.superseded', '43d93c0b-d621-4d38-b398-361fb395f971', '{"revision": 1}'),
	(27, '2026-12-31 01:55:05.208019+00', 3, 5, 'acme/web', 'wren', 'token', 'laptop', 'memory.linked', '82481937-22ae-4b94-a8f7-51329804963c', '{}'),
	(28, '2026-12-31 01:55:05.24181+00', 3, 4, 'personal', 'wren', 'token', 'laptop', 'memory.created', 'bf69c730-6200-4970-9ec8-aea49b7d010f', '{"revision": 1}'),
	(29, '2026-12-31 01:55:05.270579+00', 8, 8, 'globex', '(operator)', 'system', '', 'scope.created', 'globex', '{}'),
	(30, '2026-12-31 01:55:05.281086+00', 8, 8, 'globex', '(operator)', 'system', '', 'user.created', 'wren', '{}'),
	(31, '2026-12-31 01:55:05.293273+00', 8, 10, 'globex/web', '(operator)', 'system', '', 'scope.created', 'globex/web', '{}'),
	(32, '2026-12-31 01:55:05.299379+00', 8, 10, 'globex/web', '(operator)', 'system', '', 'grant.given', 'wren', '{"role": "writer", "origin": "direct", "cascade": false}'),
	(33, '2026-12-31 01:55:05.302309+00', 8, 8, 'globex', '(operator)', 'system', '', 'token.issued', 'wren', '{"client": "laptop", "credential": "67278e74-fe33-493c-bb40-6ad2a80dc614"}'),
	(34, '2026-12-31 01:55:05.308454+00', 8, 8, 'globex', '(operator)', 'system', '', 'user.created', 'rui', '{}'),
	(35, '2026-12-31 01:55:05.317862+00', 8, 10, 'globex/web', '(operator)', 'system', '', 'grant.given', 'rui', '{"role": "reader", "origin": "direct", "cascade": false}'),
	(36, '2026-12-31 01:55:05.321644+00', 8, 8, 'globex', '(operator)', 'system', '', 'token.issued', 'rui', '{"client": "laptop", "credential": "f0628f1c-c5a7-4aa3-9904-18e84936f9fa"}'),
	(37, '2026-12-31 01:55:05.328149+00', 8, 8, 'globex', '(operator)', 'system', '', 'user.created', 'mai', '{}'),
	(38, '2026-12-31 01:55:05.334192+00', 8, 10, 'globex/web', '(operator)', 'system', '', 'grant.given', 'mai', '{"role": "maintainer", "origin": "direct", "cascade": false}'),
	(39, '2026-12-31 01:55:05.350391+00', 8, 8, 'globex', '(operator)', 'system', '', 'token.issued', 'mai', '{"client": "laptop", "credential": "80685fda-4d3f-416d-b9b1-f42210020bc3"}'),
	(40, '2026-12-31 01:55:05.416388+00', 8, 8, 'globex', '(operator)', 'system', '', 'link.issued', 'mai', '{}'),
	(41, '2026-12-31 01:55:05.44076+00', 8, 8, 'globex', 'mai', 'browser', '', 'browser.issued', 'mai', '{"by": "link", "credential": "09eebd99-b41a-4fd3-ad93-be8367801601"}'),
	(42, '2026-12-31 01:55:05.878105+00', 8, 10, 'globex/web', '(operator)', 'system', '', 'webhook.added', 'http://127.0.0.1:33493/…', '{"descendants": false}'),
	(43, '2026-12-31 01:55:06.543498+00', 1, 1, 'local', '(operator)', 'system', '', 'retention.set', 'local', '{"audit": "36500 days"}'),
	(44, '2026-12-31 01:55:06.543791+00', 3, 3, 'acme', '(operator)', 'system', '', 'retention.set', 'acme', '{"audit": "36500 days"}'),
	(45, '2026-12-31 01:55:06.543879+00', 8, 8, 'globex', '(operator)', 'system', '', 'retention.set', 'globex', '{"audit": "36500 days"}'),
	(46, '2026-12-31 01:55:06.808631+00', 8, 10, 'globex/web', 'wren', 'token', 'laptop', 'memory.created', '3b2d0580-839f-4d13-b760-ae4cdb7883af', '{"revision": 1}'),
	(47, '2026-12-31 01:55:06.828626+00', 8, 10, 'globex/web', 'wren', 'token', 'laptop', 'memory.review_requested', '3b2d0580-839f-4d13-b760-ae4cdb7883af', '{"revision": 1}'),
	(48, '2026-12-31 01:55:06.856134+00', 8, 10, 'globex/web', 'mai', 'browser', '', 'memory.approved', '3b2d0580-839f-4d13-b760-ae4cdb7883af', '{"revision": 1, "approved_via": "link"}'),
	(49, '2026-12-31 01:55:07.001036+00', 8, 10, 'globex/web', 'mai', 'browser', '', 'memory.pinned', '3b2d0580-839f-4d13-b760-ae4cdb7883af', '{"revision": 1}'),
	(50, '2026-12-31 01:55:07.380336+00', 8, 10, 'globex/web', 'mai', 'browser', '', 'questions.kept', 'globex/web', '{}'),
	(51, '2026-12-31 01:55:07.466382+00', 8, 10, 'globex/web', 'wren', 'token', 'laptop', 'memory.created', 'fef99836-9f7c-4cb6-bb48-aa1cf10a321e', '{"revision": 1}'),
	(52, '2026-12-31 01:55:07.493992+00', 8, 10, 'globex/web', 'wren', 'token', 'laptop', 'memory.created', '9f06acf6-5727-4c6a-af9d-abac961caf4c', '{"revision": 1}'),
	(53, '2026-12-31 01:55:07.50502+00', 8, 10, 'globex/web', 'wren', 'token', 'laptop', 'memory.review_requested', '9f06acf6-5727-4c6a-af9d-abac961caf4c', '{"revision": 1}'),
	(54, '2026-12-31 01:55:08.24883+00', 8, 10, 'globex/web', 'wren', 'token', 'laptop', 'memory.created', 'd7e40ac4-ed5b-4016-9963-82408a41a911', '{"revision": 1}'),
	(55, '2026-12-31 01:55:08.35045+00', 8, 10, 'globex/web', 'wren', 'token', 'laptop', 'memory.hinted', 'd7e40ac4-ed5b-4016-9963-82408a41a911', '{"hints": 3}'),
	(56, '2026-12-31 01:55:08.573282+00', 8, 8, 'globex', 'mai', 'browser', '', 'client.connected', 'mai', '{"host": "localhost", "client": "Editor", "credential": "2648868f-a6c2-40ee-9abf-958abba006f4"}'),
	(58, '2026-12-31 01:55:08.662164+00', 8, 8, 'globex', 'mai', 'browser', '', 'browser.issued', 'mai', '{"by": "link", "credential": "676466cc-f2ca-41d6-9be4-0af556f266b1"}'),
	(57, '2026-12-31 01:55:08.636655+00', 8, 8, 'globex', '(operator)', 'system', '', 'link.issued', 'mai', '{}'),
	(60, '2026-12-31 01:55:09.8273+00', 3, 3, 'acme', '(operator)', 'system', '', 'token.issued', 'wren', '{"credential": "5ed0b6ee-36be-4a18-a92e-52f959a24cf2"}'),
	(61, '2026-12-31 01:55:09.829345+00', 8, 8, 'globex', '(operator)', 'system', '', 'token.issued', 'wren', '{"credential": "d5150906-b157-4730-b383-7043b530cb41"}'),
	(59, '2026-12-31 01:55:08.816148+00', 8, 8, 'globex', 'mai', 'browser', '', 'passkey.added', 'mai', '{"passkey": "5c2ceb59-ade8-4383-9fc4-d163f63c3301"}');






INSERT INTO cairn.memories (id, key, scope_id, scope, status, status_reason, latest_revision, head_revision, approved_revision, served_revision, approvals, flags, supersedes, is_proposed, superseded_by, promoted_to, created_at, updated_at, kind, title, tags, trust, author, review_by, fingerprint, ended_by, supersedes_count, is_pinned) OVERRIDING SYSTEM VALUE VALUES
	('3b2d0580-839f-4d13-b760-ae4cdb7883af', 5, 10, 'globex/web', 'active', '', 1, 1, 1, 1, '{"1": {"approved_at": "2026-12-31T01:55:06.854179Z", "approved_by": "mai", "approved_via": "link"}}', '{}', '{}', false, NULL, NULL, '2026-12-31 01:55:06.798202+00', '2026-12-31 01:55:07.000392+00', 'convention', 'Cents', '{}', 'approved', 'wren', '2999-01-01', '\x54c0ee9de486591d7e5696d7d65d48896fb939819fd72783ddfeaeb5ec66d087', '', 0, true),
	('fef99836-9f7c-4cb6-bb48-aa1cf10a321e', 6, 10, 'globex/web', 'active', '', 1, 1, NULL, 1, '{}', '{}', '{}', false, NULL, NULL, '2026-12-31 01:55:07.465844+00', '2026-12-31 01:55:07.465844+00', 'fact', 'Never deploy on a Friday.', '{}', 'unverified', 'wren', NULL, '\x54829da4a570ad5c1dc148508d8852d39ae8063b4133ccd59236cf23f290a9f6', '', 0, false),
	('eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', 1, 5, 'acme/web', 'active', '', 2, 2, 1, 1, '{"1": {"approved_at": "2026-12-31T01:55:04.871470Z", "approved_by": "mai", "approved_via": "link"}}', '{"1": [{"kind": "reader", "count": 1}]}', '{}', false, NULL, NULL, '2026-12-31 01:55:04.79158+00', '2026-12-31 01:55:05.070028+00', 'fact', 'Retries stop after three attempts.', '{http}', 'approved', 'wren', NULL, '\x8de49793db2525b338d7a6651412fed82656d005dfd6fe51722b6f93a9c1f57e', '', 0, false),
	('43d93c0b-d621-4d38-b398-361fb395f971', 2, 5, 'acme/web', 'superseded', '', 1, 1, NULL, 1, '{}', '{}', '{}', false, '82481937-22ae-4b94-a8f7-51329804963c', NULL, '2026-12-31 01:55:05.164031+00', '2026-12-31 01:55:05.206436+00', 'fact', 'Builds run on Jenkins.', '{}', 'unverified', 'wren', NULL, '\xb668b472195117f8b398b95e58ca40239e60ab34cda013843f288e71b9497f37', 'writer', 0, false),
	('82481937-22ae-4b94-a8f7-51329804963c', 3, 5, 'acme/web', 'active', '', 1, 1, NULL, 1, '{}', '{}', '{43d93c0b-d621-4d38-b398-361fb395f971}', false, NULL, NULL, '2026-12-31 01:55:05.193878+00', '2026-12-31 01:55:05.20765+00', 'fact', 'Builds run on Actions.', '{}', 'unverified', 'wren', NULL, '\xad9614df0095820b7d3b608364ed6cd7754613d09d5e3a5713c0ee27e728f3f3', '', 1, false),
	('9f06acf6-5727-4c6a-af9d-abac961caf4c', 7, 10, 'globex/web', 'active', '', 1, 1, NULL, 1, '{}', '{}', '{}', false, NULL, NULL, '2026-12-31 01:55:07.493451+00', '2026-12-31 01:55:07.493451+00', 'fact', 'Deploying on a Friday is fine.', '{}', 'unverified', 'wren', NULL, '\x8e6a34d2689039c2782cef7caa5df9f106c0f725226723f01fc8d0ddab3b1af5', '', 0, false),
	('bf69c730-6200-4970-9ec8-aea49b7d010f', 4, 4, 'personal', 'active', '', 1, 1, NULL, 1, '{}', '{}', '{}', false, NULL, NULL, '2026-12-31 01:55:05.241239+00', '2026-12-31 01:55:05.241239+00', 'fact', 'Zürich 缓存 is personal.', '{}', 'unverified', 'wren', NULL, '\x8b85b4c94e5c64127298b726d1fd4a084ac3b5ba3264b3180e210cb83c6b4654', '', 0, false),
	('d7e40ac4-ed5b-4016-9963-82408a41a911', 8, 10, 'globex/web', 'active', '', 1, 1, NULL, 1, '{}', '{}', '{}', false, NULL, NULL, '2026-12-31 01:55:08.242606+00', '2026-12-31 01:55:08.242606+00', 'decision', '1. Queue jobs in Redis', '{}', 'cited', 'wren', NULL, '\x1758755031b2a646412bd7ac35daea14f8bb744f4e2badfa9db71ef4f87f137d', '', 0, false);



INSERT INTO cairn.revisions (scope_id, memory_id, number, title, body, kind, tags, source, anchors, review_by, fingerprint, request_key, terms, term_counts, length, author_id, author, via, client, created_at, analyzer) VALUES
	(5, 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', 1, 'Retries stop after three attempts.', 'Retries stop after three attempts.', 'fact', '{http}', 'https://example.com/1', '{}', NULL, '\x8de49793db2525b338d7a6651412fed82656d005dfd6fe51722b6f93a9c1f57e', '\x8de49793db2525b338d7a6651412fed82656d005dfd6fe51722b6f93a9c1f57e', '{7495659618431592414,-3928632930590887207,2595249274413402099,3654056122630161310,1747558399108893789,4713702876673470230}', '{1,1,1,1,1,1}', 5, 2, 'wren', 'token', 'laptop', '2026-12-31 01:55:04.785941+00', 2),
	(5, 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', 2, 'Retries stop after five attempts.', 'Retries stop after five attempts.', 'fact', '{http}', 'https://example.com/1', '{}', NULL, '\x3589eff9f54fd8082740d4135048dc1832b88bc9daacf7fc4f7b1584386b890c', '\x638618426745b3acfb29e9467f72c7baf45a46583e2df918610bd26999c626ea', '{7495659618431592414,-3928632930590887207,2595249274413402099,-6852690086370103727,1747558399108893789,4713702876673470230}', '{1,1,1,1,1,1}', 5, 2, 'wren', 'token', 'laptop', '2026-12-31 01:55:05.067628+00', 2),
	(5, '43d93c0b-d621-4d38-b398-361fb395f971', 1, 'Builds run on Jenkins.', 'Builds run on Jenkins.', 'fact', '{}', '', '{}', NULL, '\xb668b472195117f8b398b95e58ca40239e60ab34cda013843f288e71b9497f37', '\xb668b472195117f8b398b95e58ca40239e60ab34cda013843f288e71b9497f37', '{7839841271434011937,-339162738548374635,6372879228073156585,-6901435895227059597}', '{1,1,1,1}', 3, 2, 'wren', 'token', 'laptop', '2026-12-31 01:55:05.163676+00', 2),
	(5, '82481937-22ae-4b94-a8f7-51329804963c', 1, 'Builds run on Actions.', 'Builds run on Actions.', 'fact', '{}', '', '{}', NULL, '\xad9614df0095820b7d3b608364ed6cd7754613d09d5e3a5713c0ee27e728f3f3', '\xad9614df0095820b7d3b608364ed6cd7754613d09d5e3a5713c0ee27e728f3f3', '{7839841271434011937,-339162738548374635,6372879228073156585,3455511277409017178}', '{1,1,1,1}', 3, 2, 'wren', 'token', 'laptop', '2026-12-31 01:55:05.193528+00', 2),
	(4, 'bf69c730-6200-4970-9ec8-aea49b7d010f', 1, 'Zürich 缓存 is personal.', 'Zürich 缓存 is personal.', 'fact', '{}', '', '{}', NULL, '\x8b85b4c94e5c64127298b726d1fd4a084ac3b5ba3264b3180e210cb83c6b4654', '\x8b85b4c94e5c64127298b726d1fd4a084ac3b5ba3264b3180e210cb83c6b4654', '{-7945825473038157150,-5183998137845934376,267915218604162319,-443742142249368140,1940848846483342034,7771947820994515249}', '{1,1,1,1,1,1}', 4, 2, 'wren', 'token', 'laptop', '2026-12-31 01:55:05.240949+00', 2),
	(10, '3b2d0580-839f-4d13-b760-ae4cdb7883af', 1, 'Cents', 'Money is counted in cents.', 'convention', '{}', '', '{billing/**}', '2999-01-01', '\x54c0ee9de486591d7e5696d7d65d48896fb939819fd72783ddfeaeb5ec66d087', '\x54c0ee9de486591d7e5696d7d65d48896fb939819fd72783ddfeaeb5ec66d087', '{-6084082140550247290,3552179853424852361,1940848846483342034,1098047785666937164,4591993275906822778,9099321987576087669}', '{4,1,1,1,1,1}', 7, 5, 'wren', 'token', 'laptop', '2026-12-31 01:55:06.796378+00', 2),
	(10, 'fef99836-9f7c-4cb6-bb48-aa1cf10a321e', 1, 'Never deploy on a Friday.', 'Never deploy on a Friday.', 'fact', '{}', '', '{}', NULL, '\x54829da4a570ad5c1dc148508d8852d39ae8063b4133ccd59236cf23f290a9f6', '\x54829da4a570ad5c1dc148508d8852d39ae8063b4133ccd59236cf23f290a9f6', '{-4796332415257496960,-5597095468959799802,6372879228073156585,4681665781835383343,-3246844270906440007}', '{1,1,1,1,1}', 3, 5, 'wren', 'token', 'laptop', '2026-12-31 01:55:07.465534+00', 2),
	(10, '9f06acf6-5727-4c6a-af9d-abac961caf4c', 1, 'Deploying on a Friday is fine.', 'Deploying on a Friday is fine.', 'fact', '{}', '', '{}', NULL, '\x8e6a34d2689039c2782cef7caa5df9f106c0f725226723f01fc8d0ddab3b1af5', '\x8e6a34d2689039c2782cef7caa5df9f106c0f725226723f01fc8d0ddab3b1af5', '{-5597095468959799802,6372879228073156585,4681665781835383343,-3246844270906440007,1940848846483342034,-3162739404376261175}', '{1,1,1,1,1,1}', 3, 5, 'wren', 'token', 'laptop', '2026-12-31 01:55:07.493102+00', 2),
	(10, 'd7e40ac4-ed5b-4016-9963-82408a41a911', 1, '1. Queue jobs in Redis', '# 1. Queue jobs in Redis

## Status

Accepted

## Decision

Jobs wait in Redis, which the workers poll.

## Consequences

A lost server drops the jobs of its last second.', 'decision', '{}', 'file:///tmp/tmp0eakkw9d/repository/docs/adr/0001-queue-jobs.md', '{}', NULL, '\x1758755031b2a646412bd7ac35daea14f8bb744f4e2badfa9db71ef4f87f137d', '\x1758755031b2a646412bd7ac35daea14f8bb744f4e2badfa9db71ef4f87f137d', '{-649571662916077706,8058699830876180943,-5882027576122421468,4591993275906822778,-2819802130321065183,-131684025740408254,8686767800323692216,-5871546025924807862,-8356548784595365372,-6869944539378371760,6834963867258796590,8253604615287234003,-1566540771641905979,7208279403393927998,4681665781835383343,-4215546915379618497,-2451447168095867753,-51167489856752280,-4720260786216218989,-3052209325206563374,-5650773410580132732,-8834796139616287244}', '{4,4,6,5,5,1,1,1,1,1,2,1,1,1,1,1,1,1,1,1,1,1}', 31, 5, 'wren', 'token', 'laptop', '2026-12-31 01:55:08.24055+00', 2);



INSERT INTO cairn.reviews (id, scope_id, memory_id, revision, action, state, note, successor_id, successor_revision, deciding_scope_id, scope, deciding_scope, requested_by, created_at, reason, decided_by, decided_at, is_owed, moved_to, askers, by_import, retires_heir) VALUES
	('429fb6d8-ce6d-4db3-acd4-59fa518e0d05', 5, 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', 1, 'approve', 'approved', '', NULL, NULL, 5, 'acme/web', 'acme/web', '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:04.827205+00', '', 'mai', '2026-12-31 01:55:04.8701+00', false, NULL, '{}', false, NULL),
	('6fa143a3-cf17-4244-84d3-72ccce1ebde2', 5, 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', 2, 'approve', 'open', '', NULL, NULL, 5, 'acme/web', 'acme/web', '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:05.077527+00', '', NULL, NULL, false, NULL, '{}', false, NULL),
	('adc362ca-a256-4d05-ac06-14c0f9bbeadf', 10, '3b2d0580-839f-4d13-b760-ae4cdb7883af', 1, 'approve', 'approved', '', NULL, NULL, 10, 'globex/web', 'globex/web', '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:06.826847+00', '', 'mai', '2026-12-31 01:55:06.853624+00', false, NULL, '{}', false, NULL),
	('0edd7564-cd11-4757-b4b5-e128c7143124', 10, '9f06acf6-5727-4c6a-af9d-abac961caf4c', 1, 'approve', 'open', '', NULL, NULL, 10, 'globex/web', 'globex/web', '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:07.503818+00', '', NULL, NULL, false, NULL, '{}', false, NULL);






INSERT INTO cairn.models (id, spec, is_active, background) OVERRIDING SYSTEM VALUE VALUES
	(1, '{"name": "ibm-granite/granite-embedding-30m-english (pooling: cls)", "provider": "local", "chunk_tokens": 256, "query_prefix": "", "document_prefix": ""}', true, 0.4882182);



INSERT INTO cairn.scopes (id, parent_id, org_id, lineage, path, owner_id, description, description_confirmed, created_at) OVERRIDING SYSTEM VALUE VALUES
	(1, NULL, 1, '{1}', 'local', NULL, 'Knowledge that everyone on this instance shares.', true, '2026-12-31 01:55:02.866718+00'),
	(2, NULL, 1, '{2}', 'personal', 1, 'Your own notes and preferences. Nobody else reads them.', true, '2026-12-31 01:55:02.879013+00'),
	(3, NULL, 3, '{3}', 'acme', NULL, '', true, '2026-12-31 01:55:04.448049+00'),
	(4, NULL, 3, '{4}', 'personal', 2, 'Your own notes and preferences. Nobody else reads them.', true, '2026-12-31 01:55:04.457117+00'),
	(5, 3, 3, '{3,5}', 'acme/web', NULL, '', true, '2026-12-31 01:55:04.464376+00'),
	(6, NULL, 3, '{6}', 'personal', 3, 'Your own notes and preferences. Nobody else reads them.', true, '2026-12-31 01:55:04.490687+00'),
	(7, NULL, 3, '{7}', 'personal', 4, 'Your own notes and preferences. Nobody else reads them.', true, '2026-12-31 01:55:04.506908+00'),
	(8, NULL, 8, '{8}', 'globex', NULL, '', true, '2026-12-31 01:55:05.269148+00'),
	(9, NULL, 8, '{9}', 'personal', 5, 'Your own notes and preferences. Nobody else reads them.', true, '2026-12-31 01:55:05.275262+00'),
	(10, 8, 8, '{8,10}', 'globex/web', NULL, '', true, '2026-12-31 01:55:05.286504+00'),
	(11, NULL, 8, '{11}', 'personal', 6, 'Your own notes and preferences. Nobody else reads them.', true, '2026-12-31 01:55:05.304231+00'),
	(12, NULL, 8, '{12}', 'personal', 7, 'Your own notes and preferences. Nobody else reads them.', true, '2026-12-31 01:55:05.32304+00');






INSERT INTO cairn.compared (memory_key, served_revision, head_revision) VALUES
	(4, 1, 1),
	(5, 1, 1),
	(6, 1, 1),
	(7, 1, 1),
	(1, 1, 2),
	(3, 1, 1),
	(8, 1, 1);



INSERT INTO cairn.comparing (is_on) VALUES
	(true);






INSERT INTO cairn.oauth_clients (id, name, redirect_uris, may_refresh, secret_hash, saved_at, was_allowed) VALUES
	('b3045e87d282b119bb162b24dc951e5c', 'Editor', '{http://localhost/callback}', true, NULL, '2026-12-31 01:55:08.524243+00', true);



INSERT INTO cairn.principals (id, org_id, name, kind, email, home_id, created_at, disabled_at, was_invited, has_signed_in, has_had_token) OVERRIDING SYSTEM VALUE VALUES
	(1, 1, 'admin', 'user', '', 2, '2026-12-31 01:55:02.879013+00', NULL, false, false, false),
	(2, 3, 'wren', 'user', '', 4, '2026-12-31 01:55:04.457117+00', NULL, false, false, true),
	(3, 3, 'rui', 'user', '', 6, '2026-12-31 01:55:04.490687+00', NULL, false, false, true),
	(4, 3, 'mai', 'user', '', 7, '2026-12-31 01:55:04.506908+00', NULL, false, true, true),
	(5, 8, 'wren', 'user', '', 9, '2026-12-31 01:55:05.275262+00', NULL, false, false, true),
	(6, 8, 'rui', 'user', '', 11, '2026-12-31 01:55:05.304231+00', NULL, false, false, true),
	(7, 8, 'mai', 'user', '', 12, '2026-12-31 01:55:05.32304+00', NULL, false, true, true);



INSERT INTO cairn.connections (id, principal_id, client_id, client, redirect_host, resource, read_only, held_to, signed_in_by, code_hash, code_challenge, redirect_uri, is_code_used, created_at, expires_at, last_used_at) VALUES
	('2648868f-a6c2-40ee-9abf-958abba006f4', 7, 'b3045e87d282b119bb162b24dc951e5c', 'Editor', 'localhost', 'http://127.0.0.1:35995/mcp', false, NULL, 'link', '\xec7bce79788b80426f12b3382dd64c4f5aafd90eaa0c44057df4dda55e9be37a', 'iBLfI8X0UOWi9h48Dg4bEo4VoPAHZt_llwZfOd9IF6c', 'http://localhost/callback', true, '2026-12-31 01:55:08.563808+00', '2027-01-30 01:55:08.582098+00', NULL);



INSERT INTO cairn.credentials (id, principal_id, proof_hash, channel, client, signed_in_by, read_only, held_to, coordinator, created_at, expires_at, revoked_at, connection_id, last_used_at) VALUES
	('047e09b1-a821-42c6-9727-2c5fce266c3f', 4, '\xe6e7977de43f54bd0784d1c7150364e4dde07dc982ef104cc1689964c6b44cc4', 'token', 'laptop', '', false, NULL, false, '2026-12-31 01:55:04.519157+00', '2027-03-31 01:55:04.519157+00', NULL, NULL, NULL),
	('6fb18cc3-237a-4ed7-9a4d-c9f023344ef1', 4, '\xaf42d7c755937c67ea5b915f40d6d152847223081b343b9902a761d5ee379318', 'browser', '', 'link', false, NULL, false, '2026-12-31 01:55:04.638351+00', '2027-01-14 01:55:04.638351+00', NULL, NULL, '2026-12-31 01:55:04.665939+00'),
	('363cb4de-fc37-46ab-abcc-8d110ab24dd3', 2, '\x8970791252f86fe60348e9e02b224391ebc711d2795bcb9a4b9e74e09cb0d6d3', 'token', 'laptop', '', false, NULL, false, '2026-12-31 01:55:04.483292+00', '2027-03-31 01:55:04.483292+00', NULL, NULL, '2026-12-31 01:55:04.759197+00'),
	('ed97310a-b3de-40a1-9d73-a62ffd53adfd', 3, '\x7f67e7ad13356e98696ba5bf0ba79816c69ba94ae2ab7101acab266bde9ba641', 'token', 'laptop', '', false, NULL, false, '2026-12-31 01:55:04.503158+00', '2027-03-31 01:55:04.503158+00', NULL, NULL, '2026-12-31 01:55:05.114198+00'),
	('80685fda-4d3f-416d-b9b1-f42210020bc3', 7, '\x76a1476c13674a18596a717c5d3622af09e4fb75bba882a71ec475b235a3bf3a', 'token', 'laptop', '', false, NULL, false, '2026-12-31 01:55:05.33833+00', '2027-03-31 01:55:05.33833+00', NULL, NULL, NULL),
	('09eebd99-b41a-4fd3-ad93-be8367801601', 7, '\x99de5141d16d3ece6d8754eb7d8e024d5e31f1c0b31ff915dc5fa4938eb4750f', 'browser', '', 'link', false, NULL, false, '2026-12-31 01:55:05.436972+00', '2027-01-14 01:55:05.436972+00', NULL, NULL, '2026-12-31 01:55:05.463834+00'),
	('67278e74-fe33-493c-bb40-6ad2a80dc614', 5, '\x7c47048e44b9b99c6a71877d3ecd37964462ae38a36e67b610e5ba8485d82841', 'token', 'laptop', '', false, NULL, false, '2026-12-31 01:55:05.300826+00', '2027-03-31 01:55:05.300826+00', NULL, NULL, '2026-12-31 01:55:06.768015+00'),
	('f0628f1c-c5a7-4aa3-9904-18e84936f9fa', 6, '\x72e7d43b246f757d97934fae832553143c33e890c617ee683cf8025998092425', 'token', 'laptop', '', false, NULL, false, '2026-12-31 01:55:05.320131+00', '2027-03-31 01:55:05.320131+00', NULL, NULL, '2026-12-31 01:55:07.524599+00'),
	('ca537027-958c-4893-9983-c3a21e44178f', 7, '\x71d0c520f75eb637a116f4d5b6b41756e608e2b413257a504cb271dcc59c1eba', 'token', 'Editor', '', false, NULL, false, '2026-12-31 01:55:08.582098+00', '2026-12-31 02:55:08.582098+00', NULL, '2648868f-a6c2-40ee-9abf-958abba006f4', NULL),
	('676466cc-f2ca-41d6-9be4-0af556f266b1', 7, '\x27385ea1bcbfecb23ee50d8e490dbf8b944ad37329e09da93ab143e1ca04de9e', 'browser', '', 'link', false, NULL, false, '2026-12-31 01:55:08.656382+00', '2027-01-14 01:55:08.656382+00', NULL, NULL, '2026-12-31 01:55:08.676523+00'),
	('5ed0b6ee-36be-4a18-a92e-52f959a24cf2', 2, '\x1790fae2eae5c342d4ce5ca276abb2b4931003535538517fbeb9c2a94d746c71', 'token', '', '', false, NULL, false, '2026-12-31 01:55:09.825402+00', '2126-12-07 01:55:09.825402+00', NULL, NULL, NULL),
	('d5150906-b157-4730-b383-7043b530cb41', 5, '\xb15cb551dc916f1d2c2a27dac0a1d1b8a08ed1efb26550c91b8e8ce21276155c', 'token', '', '', false, NULL, false, '2026-12-31 01:55:09.825402+00', '2126-12-07 01:55:09.825402+00', NULL, NULL, NULL);



INSERT INTO cairn.cursors (consumer, scope_id, seq) VALUES
	('embedder:1:short', 5, 10),
	('embedder:1', 5, 10),
	('embedder:1:short', 4, 1),
	('embedder:1', 4, 1),
	('notifier:1', 10, 8),
	('embedder:1:short', 10, 8),
	('embedder:1', 10, 8),
	('comparer:1', 4, 1),
	('comparer:1', 5, 10),
	('comparer:1', 10, 8);






INSERT INTO cairn.webhooks (id, public_id, scope_id, descendants, owner_id, owner, url, shown_url, secret, format, events, is_gone, test_id, created_at) OVERRIDING SYSTEM VALUE VALUES
	(1, 'b0be7555-8499-4a96-853e-985ec0f2157f', 10, false, NULL, '(operator)', 'http://127.0.0.1:33493/hook/key123', 'http://127.0.0.1:33493/…', 'whsec_Frfvdt4JO9OXBF3LUWE+5AnkMu5LUtPohM2LwDmsKW4=', 'standard', '{review.opened,review.decided,memory.approved,memory.flagged}', false, NULL, '2026-12-31 01:55:05.87595+00');



INSERT INTO cairn.deliveries (webhook_id, message_id, type, scope_ids, batches, attempts, error, at) VALUES
	(1, 'msg_383b7cd30cd6112f17e76d98ce10515a', 'review.opened', '{10}', '{}', 1, '', '2026-12-31 01:55:06.96323+00'),
	(1, 'msg_8ab7745d5b29adf019d2a2642e1f396a', 'review.decided', '{10}', '{}', 1, '', '2026-12-31 01:55:07.009694+00'),
	(1, 'msg_f0bda97a2454277e7b2838fdc7c1a613', 'memory.approved', '{10}', '{}', 1, '', '2026-12-31 01:55:07.01919+00'),
	(1, 'msg_13c010b29fb3b7156fddc5f6b0908865', 'review.opened', '{10}', '{}', 1, '', '2026-12-31 01:55:07.579022+00');









INSERT INTO cairn.events (scope_id, seq, memory_id, memory_key, type, revision, actor, at, state) VALUES
	(5, 1, 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', 1, 'created', 1, '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:04.79158+00', '{"id": "eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b", "key": 1, "kind": "fact", "tags": ["http"], "flags": {}, "scope": "acme/web", "title": "Retries stop after three attempts.", "trust": "cited", "author": "wren", "status": "active", "ended_by": "", "scope_id": 5, "approvals": {}, "is_pinned": false, "review_by": null, "created_at": "2026-12-31T10:55:04.79158+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:04.79158+09:00", "fingerprint": "\\x8de49793db2525b338d7a6651412fed82656d005dfd6fe51722b6f93a9c1f57e", "is_proposed": false, "promoted_to": null, "head_revision": 1, "status_reason": "", "superseded_by": null, "latest_revision": 1, "served_revision": 1, "supersedes_count": 0, "approved_revision": null}'),
	(5, 2, 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', 1, 'review_requested', 1, '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:04.828539+00', '{"id": "eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b", "key": 1, "kind": "fact", "tags": ["http"], "flags": {}, "scope": "acme/web", "title": "Retries stop after three attempts.", "trust": "cited", "author": "wren", "status": "active", "ended_by": "", "scope_id": 5, "approvals": {}, "is_pinned": false, "review_by": null, "created_at": "2026-12-31T10:55:04.79158+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:04.79158+09:00", "fingerprint": "\\x8de49793db2525b338d7a6651412fed82656d005dfd6fe51722b6f93a9c1f57e", "is_proposed": false, "promoted_to": null, "head_revision": 1, "status_reason": "", "superseded_by": null, "latest_revision": 1, "served_revision": 1, "supersedes_count": 0, "approved_revision": null}'),
	(5, 3, 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', 1, 'approved', 1, '{"via": "browser", "name": "mai", "client": ""}', '2026-12-31 01:55:04.873027+00', '{"id": "eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b", "key": 1, "kind": "fact", "tags": ["http"], "flags": {}, "scope": "acme/web", "title": "Retries stop after three attempts.", "trust": "approved", "author": "wren", "status": "active", "ended_by": "", "scope_id": 5, "approvals": {"1": {"approved_at": "2026-12-31T01:55:04.871470Z", "approved_by": "mai", "approved_via": "link"}}, "is_pinned": false, "review_by": null, "created_at": "2026-12-31T10:55:04.79158+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:04.873027+09:00", "fingerprint": "\\x8de49793db2525b338d7a6651412fed82656d005dfd6fe51722b6f93a9c1f57e", "is_proposed": false, "promoted_to": null, "head_revision": 1, "status_reason": "", "superseded_by": null, "latest_revision": 1, "served_revision": 1, "supersedes_count": 0, "approved_revision": 1}'),
	(5, 4, 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', 1, 'revised', 2, '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:05.070028+00', '{"id": "eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b", "key": 1, "kind": "fact", "tags": ["http"], "flags": {}, "scope": "acme/web", "title": "Retries stop after three attempts.", "trust": "approved", "author": "wren", "status": "active", "ended_by": "", "scope_id": 5, "approvals": {"1": {"approved_at": "2026-12-31T01:55:04.871470Z", "approved_by": "mai", "approved_via": "link"}}, "is_pinned": false, "review_by": null, "created_at": "2026-12-31T10:55:04.79158+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:05.070028+09:00", "fingerprint": "\\x8de49793db2525b338d7a6651412fed82656d005dfd6fe51722b6f93a9c1f57e", "is_proposed": false, "promoted_to": null, "head_revision": 2, "status_reason": "", "superseded_by": null, "latest_revision": 2, "served_revision": 1, "supersedes_count": 0, "approved_revision": 1}'),
	(5, 5, 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', 1, 'review_requested', 2, '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:05.078477+00', '{"id": "eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b", "key": 1, "kind": "fact", "tags": ["http"], "flags": {}, "scope": "acme/web", "title": "Retries stop after three attempts.", "trust": "approved", "author": "wren", "status": "active", "ended_by": "", "scope_id": 5, "approvals": {"1": {"approved_at": "2026-12-31T01:55:04.871470Z", "approved_by": "mai", "approved_via": "link"}}, "is_pinned": false, "review_by": null, "created_at": "2026-12-31T10:55:04.79158+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:05.070028+09:00", "fingerprint": "\\x8de49793db2525b338d7a6651412fed82656d005dfd6fe51722b6f93a9c1f57e", "is_proposed": false, "promoted_to": null, "head_revision": 2, "status_reason": "", "superseded_by": null, "latest_revision": 2, "served_revision": 1, "supersedes_count": 0, "approved_revision": 1}'),
	(5, 6, 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', 1, 'flagged', 1, '{"via": "token", "name": "rui", "client": "laptop"}', '2026-12-31 01:55:05.126481+00', '{"id": "eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b", "key": 1, "kind": "fact", "tags": ["http"], "flags": {"1": [{"kind": "reader", "count": 1}]}, "scope": "acme/web", "title": "Retries stop after three attempts.", "trust": "approved", "author": "wren", "status": "active", "ended_by": "", "scope_id": 5, "approvals": {"1": {"approved_at": "2026-12-31T01:55:04.871470Z", "approved_by": "mai", "approved_via": "link"}}, "is_pinned": false, "review_by": null, "created_at": "2026-12-31T10:55:04.79158+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:05.070028+09:00", "fingerprint": "\\x8de49793db2525b338d7a6651412fed82656d005dfd6fe51722b6f93a9c1f57e", "is_proposed": false, "promoted_to": null, "head_revision": 2, "status_reason": "", "superseded_by": null, "latest_revision": 2, "served_revision": 1, "supersedes_count": 0, "approved_revision": 1}'),
	(5, 7, '43d93c0b-d621-4d38-b398-361fb395f971', 2, 'created', 1, '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:05.164031+00', '{"id": "43d93c0b-d621-4d38-b398-361fb395f971", "key": 2, "kind": "fact", "tags": [], "flags": {}, "scope": "acme/web", "title": "Builds run on Jenkins.", "trust": "unverified", "author": "wren", "status": "active", "ended_by": "", "scope_id": 5, "approvals": {}, "is_pinned": false, "review_by": null, "created_at": "2026-12-31T10:55:05.164031+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:05.164031+09:00", "fingerprint": "\\xb668b472195117f8b398b95e58ca40239e60ab34cda013843f288e71b9497f37", "is_proposed": false, "promoted_to": null, "head_revision": 1, "status_reason": "", "superseded_by": null, "latest_revision": 1, "served_revision": 1, "supersedes_count": 0, "approved_revision": null}'),
	(5, 8, '82481937-22ae-4b94-a8f7-51329804963c', 3, 'created', 1, '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:05.193878+00', '{"id": "82481937-22ae-4b94-a8f7-51329804963c", "key": 3, "kind": "fact", "tags": [], "flags": {}, "scope": "acme/web", "title": "Builds run on Actions.", "trust": "unverified", "author": "wren", "status": "active", "ended_by": "", "scope_id": 5, "approvals": {}, "is_pinned": false, "review_by": null, "created_at": "2026-12-31T10:55:05.193878+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:05.193878+09:00", "fingerprint": "\\xad9614df0095820b7d3b608364ed6cd7754613d09d5e3a5713c0ee27e728f3f3", "is_proposed": false, "promoted_to": null, "head_revision": 1, "status_reason": "", "superseded_by": null, "latest_revision": 1, "served_revision": 1, "supersedes_count": 0, "approved_revision": null}'),
	(5, 9, '43d93c0b-d621-4d38-b398-361fb395f971', 2, 'superseded', 1, '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:05.206436+00', '{"id": "43d93c0b-d621-4d38-b398-361fb395f971", "key": 2, "kind": "fact", "tags": [], "flags": {}, "scope": "acme/web", "title": "Builds run on Jenkins.", "trust": "unverified", "author": "wren", "status": "superseded", "ended_by": "writer", "scope_id": 5, "approvals": {}, "is_pinned": false, "review_by": null, "created_at": "2026-12-31T10:55:05.164031+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:05.206436+09:00", "fingerprint": "\\xb668b472195117f8b398b95e58ca40239e60ab34cda013843f288e71b9497f37", "is_proposed": false, "promoted_to": null, "head_revision": 1, "status_reason": "", "superseded_by": "82481937-22ae-4b94-a8f7-51329804963c", "latest_revision": 1, "served_revision": 1, "supersedes_count": 0, "approved_revision": null}'),
	(5, 10, '82481937-22ae-4b94-a8f7-51329804963c', 3, 'linked', NULL, '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:05.20765+00', '{"id": "82481937-22ae-4b94-a8f7-51329804963c", "key": 3, "kind": "fact", "tags": [], "flags": {}, "scope": "acme/web", "title": "Builds run on Actions.", "trust": "unverified", "author": "wren", "status": "active", "ended_by": "", "scope_id": 5, "approvals": {}, "is_pinned": false, "review_by": null, "created_at": "2026-12-31T10:55:05.193878+09:00", "supersedes": ["43d93c0b-d621-4d38-b398-361fb395f971"], "updated_at": "2026-12-31T10:55:05.20765+09:00", "fingerprint": "\\xad9614df0095820b7d3b608364ed6cd7754613d09d5e3a5713c0ee27e728f3f3", "is_proposed": false, "promoted_to": null, "head_revision": 1, "status_reason": "", "superseded_by": null, "latest_revision": 1, "served_revision": 1, "supersedes_count": 1, "approved_revision": null}'),
	(4, 1, 'bf69c730-6200-4970-9ec8-aea49b7d010f', 4, 'created', 1, '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:05.241239+00', '{"id": "bf69c730-6200-4970-9ec8-aea49b7d010f", "key": 4, "kind": "fact", "tags": [], "flags": {}, "scope": "personal", "title": "Zürich 缓存 is personal.", "trust": "unverified", "author": "wren", "status": "active", "ended_by": "", "scope_id": 4, "approvals": {}, "is_pinned": false, "review_by": null, "created_at": "2026-12-31T10:55:05.241239+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:05.241239+09:00", "fingerprint": "\\x8b85b4c94e5c64127298b726d1fd4a084ac3b5ba3264b3180e210cb83c6b4654", "is_proposed": false, "promoted_to": null, "head_revision": 1, "status_reason": "", "superseded_by": null, "latest_revision": 1, "served_revision": 1, "supersedes_count": 0, "approved_revision": null}'),
	(10, 3, '3b2d0580-839f-4d13-b760-ae4cdb7883af', 5, 'approved', 1, '{"via": "browser", "name": "mai", "client": ""}', '2026-12-31 01:55:06.855542+00', '{"id": "3b2d0580-839f-4d13-b760-ae4cdb7883af", "key": 5, "kind": "convention", "tags": [], "flags": {}, "scope": "globex/web", "title": "Cents", "trust": "approved", "author": "wren", "status": "active", "ended_by": "", "scope_id": 10, "approvals": {"1": {"approved_at": "2026-12-31T01:55:06.854179Z", "approved_by": "mai", "approved_via": "link"}}, "is_pinned": false, "review_by": "2999-01-01", "created_at": "2026-12-31T10:55:06.798202+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:06.855542+09:00", "fingerprint": "\\x54c0ee9de486591d7e5696d7d65d48896fb939819fd72783ddfeaeb5ec66d087", "is_proposed": false, "promoted_to": null, "head_revision": 1, "status_reason": "", "superseded_by": null, "latest_revision": 1, "served_revision": 1, "supersedes_count": 0, "approved_revision": 1}'),
	(10, 1, '3b2d0580-839f-4d13-b760-ae4cdb7883af', 5, 'created', 1, '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:06.798202+00', '{"id": "3b2d0580-839f-4d13-b760-ae4cdb7883af", "key": 5, "kind": "convention", "tags": [], "flags": {}, "scope": "globex/web", "title": "Cents", "trust": "unverified", "author": "wren", "status": "active", "ended_by": "", "scope_id": 10, "approvals": {}, "is_pinned": false, "review_by": "2999-01-01", "created_at": "2026-12-31T10:55:06.798202+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:06.798202+09:00", "fingerprint": "\\x54c0ee9de486591d7e5696d7d65d48896fb939819fd72783ddfeaeb5ec66d087", "is_proposed": false, "promoted_to": null, "head_revision": 1, "status_reason": "", "superseded_by": null, "latest_revision": 1, "served_revision": 1, "supersedes_count": 0, "approved_revision": null}'),
	(10, 4, '3b2d0580-839f-4d13-b760-ae4cdb7883af', 5, 'pinned', 1, '{"via": "browser", "name": "mai", "client": ""}', '2026-12-31 01:55:07.000392+00', '{"id": "3b2d0580-839f-4d13-b760-ae4cdb7883af", "key": 5, "kind": "convention", "tags": [], "flags": {}, "scope": "globex/web", "title": "Cents", "trust": "approved", "author": "wren", "status": "active", "ended_by": "", "scope_id": 10, "approvals": {"1": {"approved_at": "2026-12-31T01:55:06.854179Z", "approved_by": "mai", "approved_via": "link"}}, "is_pinned": true, "review_by": "2999-01-01", "created_at": "2026-12-31T10:55:06.798202+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:07.000392+09:00", "fingerprint": "\\x54c0ee9de486591d7e5696d7d65d48896fb939819fd72783ddfeaeb5ec66d087", "is_proposed": false, "promoted_to": null, "head_revision": 1, "status_reason": "", "superseded_by": null, "latest_revision": 1, "served_revision": 1, "supersedes_count": 0, "approved_revision": 1}'),
	(10, 6, '9f06acf6-5727-4c6a-af9d-abac961caf4c', 7, 'created', 1, '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:07.493451+00', '{"id": "9f06acf6-5727-4c6a-af9d-abac961caf4c", "key": 7, "kind": "fact", "tags": [], "flags": {}, "scope": "globex/web", "title": "Deploying on a Friday is fine.", "trust": "unverified", "author": "wren", "status": "active", "ended_by": "", "scope_id": 10, "approvals": {}, "is_pinned": false, "review_by": null, "created_at": "2026-12-31T10:55:07.493451+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:07.493451+09:00", "fingerprint": "\\x8e6a34d2689039c2782cef7caa5df9f106c0f725226723f01fc8d0ddab3b1af5", "is_proposed": false, "promoted_to": null, "head_revision": 1, "status_reason": "", "superseded_by": null, "latest_revision": 1, "served_revision": 1, "supersedes_count": 0, "approved_revision": null}'),
	(10, 7, '9f06acf6-5727-4c6a-af9d-abac961caf4c', 7, 'review_requested', 1, '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:07.50453+00', '{"id": "9f06acf6-5727-4c6a-af9d-abac961caf4c", "key": 7, "kind": "fact", "tags": [], "flags": {}, "scope": "globex/web", "title": "Deploying on a Friday is fine.", "trust": "unverified", "author": "wren", "status": "active", "ended_by": "", "scope_id": 10, "approvals": {}, "is_pinned": false, "review_by": null, "created_at": "2026-12-31T10:55:07.493451+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:07.493451+09:00", "fingerprint": "\\x8e6a34d2689039c2782cef7caa5df9f106c0f725226723f01fc8d0ddab3b1af5", "is_proposed": false, "promoted_to": null, "head_revision": 1, "status_reason": "", "superseded_by": null, "latest_revision": 1, "served_revision": 1, "supersedes_count": 0, "approved_revision": null}'),
	(10, 8, 'd7e40ac4-ed5b-4016-9963-82408a41a911', 8, 'created', 1, '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:08.242606+00', '{"id": "d7e40ac4-ed5b-4016-9963-82408a41a911", "key": 8, "kind": "decision", "tags": [], "flags": {}, "scope": "globex/web", "title": "1. Queue jobs in Redis", "trust": "cited", "author": "wren", "status": "active", "ended_by": "", "scope_id": 10, "approvals": {}, "is_pinned": false, "review_by": null, "created_at": "2026-12-31T10:55:08.242606+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:08.242606+09:00", "fingerprint": "\\x1758755031b2a646412bd7ac35daea14f8bb744f4e2badfa9db71ef4f87f137d", "is_proposed": false, "promoted_to": null, "head_revision": 1, "status_reason": "", "superseded_by": null, "latest_revision": 1, "served_revision": 1, "supersedes_count": 0, "approved_revision": null}'),
	(10, 2, '3b2d0580-839f-4d13-b760-ae4cdb7883af', 5, 'review_requested', 1, '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:06.828086+00', '{"id": "3b2d0580-839f-4d13-b760-ae4cdb7883af", "key": 5, "kind": "convention", "tags": [], "flags": {}, "scope": "globex/web", "title": "Cents", "trust": "unverified", "author": "wren", "status": "active", "ended_by": "", "scope_id": 10, "approvals": {}, "is_pinned": false, "review_by": "2999-01-01", "created_at": "2026-12-31T10:55:06.798202+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:06.798202+09:00", "fingerprint": "\\x54c0ee9de486591d7e5696d7d65d48896fb939819fd72783ddfeaeb5ec66d087", "is_proposed": false, "promoted_to": null, "head_revision": 1, "status_reason": "", "superseded_by": null, "latest_revision": 1, "served_revision": 1, "supersedes_count": 0, "approved_revision": null}'),
	(10, 5, 'fef99836-9f7c-4cb6-bb48-aa1cf10a321e', 6, 'created', 1, '{"via": "token", "name": "wren", "client": "laptop"}', '2026-12-31 01:55:07.465844+00', '{"id": "fef99836-9f7c-4cb6-bb48-aa1cf10a321e", "key": 6, "kind": "fact", "tags": [], "flags": {}, "scope": "globex/web", "title": "Never deploy on a Friday.", "trust": "unverified", "author": "wren", "status": "active", "ended_by": "", "scope_id": 10, "approvals": {}, "is_pinned": false, "review_by": null, "created_at": "2026-12-31T10:55:07.465844+09:00", "supersedes": [], "updated_at": "2026-12-31T10:55:07.465844+09:00", "fingerprint": "\\x54829da4a570ad5c1dc148508d8852d39ae8063b4133ccd59236cf23f290a9f6", "is_proposed": false, "promoted_to": null, "head_revision": 1, "status_reason": "", "superseded_by": null, "latest_revision": 1, "served_revision": 1, "supersedes_count": 0, "approved_revision": null}');



INSERT INTO cairn.flags (id, scope_id, memory_id, revision, kind, reason, flagged_by, created_at, is_resolved) VALUES
	('8e0448bf-f262-4c06-b114-299e8f91b6f9', 5, 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', 1, 'reader', 'The code says four.', '{"via": "token", "name": "rui", "client": "laptop"}', '2026-12-31 01:55:05.125686+00', false);



INSERT INTO cairn.grants (principal_id, scope_id, origin, role, cascades, expires_at) VALUES
	(1, 1, 'direct', 'maintainer', true, 'infinity'),
	(2, 5, 'direct', 'writer', false, 'infinity'),
	(3, 5, 'direct', 'reader', false, 'infinity'),
	(4, 5, 'direct', 'maintainer', false, 'infinity'),
	(5, 10, 'direct', 'writer', false, 'infinity'),
	(6, 10, 'direct', 'reader', false, 'infinity'),
	(7, 10, 'direct', 'maintainer', false, 'infinity');



INSERT INTO cairn.hints (memory_key, scope_id, section_key, path, weight) VALUES
	(8, 10, 3297323909633921452, 'worker/queue.py', 0.5),
	(8, 10, 5114053581082464633, 'worker/queue.py', 0.5),
	(8, 10, 6271371800132783337, 'worker/queue.py', 0.5);



INSERT INTO cairn.imported_memories (scope_id, memory_id) VALUES
	(10, 'd7e40ac4-ed5b-4016-9963-82408a41a911');






INSERT INTO cairn.links (id, type, state, scope_id, memory_id, revision, other_scope_id, other_id, other_revision, score, span, other_span, flag_id, decided_by, created_at) VALUES
	('55adec68-7a30-401b-b6cf-4b93fc92011f', 'contradicts', 'suspected', 10, '9f06acf6-5727-4c6a-af9d-abac961caf4c', 1, 10, 'fef99836-9f7c-4cb6-bb48-aa1cf10a321e', 1, 0.961528, '{0,30}', '{0,25}', NULL, NULL, '2026-12-31 01:55:09.78974+00');



INSERT INTO cairn.listening_scopes (scope_id) VALUES
	(10);



INSERT INTO cairn.migration_steps (migration, number, service, "position", done_at) VALUES
	('0010_upgrades', 1, NULL, NULL, '2026-12-31 01:55:02.509828+00'),
	('0011_requests', 1, NULL, NULL, '2026-12-31 01:55:02.527195+00'),
	('0011_requests', 2, NULL, NULL, '2026-12-31 01:55:02.531387+00'),
	('0011_requests', 3, NULL, NULL, '2026-12-31 01:55:02.535501+00'),
	('0011_requests', 4, NULL, NULL, '2026-12-31 01:55:02.559192+00'),
	('0011_requests', 5, NULL, NULL, '2026-12-31 01:55:02.579824+00'),
	('0011_requests', 6, NULL, NULL, '2026-12-31 01:55:02.585554+00'),
	('0012_consumers', 1, NULL, NULL, '2026-12-31 01:55:02.603618+00'),
	('0013_sign_ins', 1, NULL, NULL, '2026-12-31 01:55:02.609319+00'),
	('0014_passages', 1, NULL, NULL, '2026-12-31 01:55:02.617447+00'),
	('0014_passages', 2, NULL, NULL, '2026-12-31 01:55:02.627057+00'),
	('0014_passages', 3, NULL, NULL, '2026-12-31 01:55:02.634011+00'),
	('0015_pins', 1, NULL, NULL, '2026-12-31 01:55:02.638192+00'),
	('0018_upkeep', 1, NULL, NULL, '2026-12-31 01:55:02.645736+00'),
	('0019_comparing', 1, 'comparer', NULL, '2026-12-31 01:55:02.648605+00'),
	('0040_notifications', 1, 'notifier', NULL, '2026-12-31 01:55:02.657319+00'),
	('0050_erasure', 1, NULL, NULL, '2026-12-31 01:55:02.676368+00'),
	('0050_erasure', 2, NULL, NULL, '2026-12-31 01:55:02.689055+00'),
	('0051_caps', 1, NULL, NULL, '2026-12-31 01:55:02.695169+00'),
	('0061_cells', 1, NULL, NULL, '2026-12-31 01:55:02.706497+00'),
	('0061_cells', 2, NULL, NULL, '2026-12-31 01:55:02.718018+00'),
	('0061_cells', 3, 'comparer', NULL, '2026-12-31 01:55:02.72294+00'),
	('0062_facets', 1, NULL, NULL, '2026-12-31 01:55:02.735354+00');



INSERT INTO cairn.migrations (name, checksum, applied_at) VALUES
	('0001_identity', '73613fdb04955594140c41ed0988113fec9586cccfbfdbcc9b50d213523133f0', '2026-12-31 01:55:02.079336+00'),
	('0002_audit', 'c316f31819a12a331b5e0f06fb9a43cb2cb32837419cd0c18ee4afe81cc72050', '2026-12-31 01:55:02.079336+00'),
	('0003_memories', 'b6df0cd4f4e375f91da2907e4d332541397dda9aad043d4401477949a0c655b2', '2026-12-31 01:55:02.079336+00'),
	('0004_lifecycle', '5ff053a768d56cdd9a643a6920dc109b46cde29a4ec5a2f349163e7640dcc2d9', '2026-12-31 01:55:02.079336+00'),
	('0005_search', 'd71555a30ae06d9d4e00cf957436f8e967354aa1fadff556929dfe3f289d764a', '2026-12-31 01:55:02.079336+00'),
	('0006_portal', '9730806488bffe0ec0642aa42e9f6349fdff05f5b835bd318c0c883e1071863f', '2026-12-31 01:55:02.079336+00'),
	('0007_oauth', 'c145bb6fdc03ad60c7da49548ac0e5e4d9f1af7a47e6257b63fb66a312bd6571', '2026-12-31 01:55:02.079336+00'),
	('0008_mesh', 'd41bd054522a1ef12c452a76d3ded29b6e066fb0238bc38e04c71a5e558ab770', '2026-12-31 01:55:02.079336+00'),
	('0009_backlog', 'ea87af0d9a501226ef75c8a71aa2c2d96e491ada9c73f198a461e2e8b1285676', '2026-12-31 01:55:02.079336+00'),
	('0010_upgrades', '705d88ebf0ace57c7007b170b12bd8c3440c4743cc28b016dd25928449cc0251', '2026-12-31 01:55:02.079336+00'),
	('0011_requests', 'a7df65240781e1cfcddfd61107025b3954f921ea26fc487d3f39113132ee46be', '2026-12-31 01:55:02.079336+00'),
	('0012_consumers', '28d0cbcd0e887c0767d448ea6469afbeef482edbfbcc4fcbdf7c51c32bce54ba', '2026-12-31 01:55:02.079336+00'),
	('0013_sign_ins', '85e40cf71fe029837c0a23166c82ad8ff8cc8056d35c16ac1f8eef1b30119650', '2026-12-31 01:55:02.079336+00'),
	('0014_passages', '2d025c19346d64d670773f1a7048ac1c2fcf5e2f5098fe4a651b020f0441d06b', '2026-12-31 01:55:02.079336+00'),
	('0015_pins', '951d34a8fa2c42bfa0882ec5c7c654e8eaa3f7182cc84fde0ab6bade306c0e9c', '2026-12-31 01:55:02.079336+00'),
	('0016_hints', '6c95cd243301e6e9d13549bcc6425c3446e494dce3d2b515d4e032a893b8ef60', '2026-12-31 01:55:02.079336+00'),
	('0017_imports', '8fa51ecd89c831bcb1e484004648ce854424d16a79c8bd0a3fd5d5794681d4e0', '2026-12-31 01:55:02.079336+00'),
	('0018_upkeep', '33e640d9def8ad017bcc6a47b9c46703b5a57d9d842c34a593f386f5fa07e7fd', '2026-12-31 01:55:02.079336+00'),
	('0019_comparing', 'bc53e143b8b13e618951ee91e397c63b75489e88b4619d471504fdca88e52c37', '2026-12-31 01:55:02.079336+00'),
	('0020_passkeys', '2c255700bec622cf42afb1fa16f010bdde70bab0a844e93569382efac5f2177e', '2026-12-31 01:55:02.079336+00'),
	('0030_status', 'a7f60b30b18684c5b6b36801594b14d6f1cd9f5330ae48f1ca04b997ce1f0690', '2026-12-31 01:55:02.079336+00'),
	('0031_retention', '16c1d381e51cef8b1b262711409b86716343771c0e866621453698488bc46a6d', '2026-12-31 01:55:02.079336+00'),
	('0040_notifications', 'bfe1321e4fd54bbf832ec47b3b813dc51a8f83e262acbd28ead582ec5b2bd3bb', '2026-12-31 01:55:02.079336+00'),
	('0041_backlog', '54166c2c8ca889c90ce6e6d891a6decf7fb4a846b90367bc79da94a4abdfdffe', '2026-12-31 01:55:02.079336+00'),
	('0042_reach', 'ff56317f3d4fe6682d235e19c4eec1204c013059130847cc7508ecf5f934a0e5', '2026-12-31 01:55:02.079336+00'),
	('0043_blocks', '7e26cb6a412ac80606e1e01cf3caff37bfaf5a70ba1452fe6a7ca28dc44b1862', '2026-12-31 01:55:02.079336+00'),
	('0050_erasure', '04e7f02f6fd585d7433330037d182e99d4716df729e11e194d26bcc5a9b68957', '2026-12-31 01:55:02.079336+00'),
	('0051_caps', 'e686c80ba89f257633276664b0577246912f7326fbc4e30c874e960e16bd974e', '2026-12-31 01:55:02.079336+00'),
	('0061_cells', 'e9fca6a7a7a328b51553a49401b025910b7c5d731138e6c0bf01bafef0aec786', '2026-12-31 01:55:02.079336+00'),
	('0062_facets', '9a060d5551172a95c97c3abbdb79faec2336ccca98c7d351514fe0dc51736ae2', '2026-12-31 01:55:02.079336+00');















INSERT INTO cairn.notifying (networks, has_mail) VALUES
	('{127.0.0.1/32}', false);






INSERT INTO cairn.packing (analyzer, last_key) VALUES
	(0, 0);



INSERT INTO cairn.passage_postings (term, scope_id, memory_key, places) VALUES
	(-131684025740408254, 10, 8, '\x00000444'),
	(8686767800323692216, 10, 8, '\x00000441'),
	(-649571662916077706, 10, 8, '\x000004430001054300020583'),
	(8058699830876180943, 10, 8, '\x000004430001054300020583'),
	(-5882027576122421468, 10, 8, '\x000004430001054400020584'),
	(4591993275906822778, 10, 8, '\x000004430001054400020583'),
	(-2819802130321065183, 10, 8, '\x000004430001054400020583'),
	(-5871546025924807862, 10, 8, '\x00010544'),
	(-8356548784595365372, 10, 8, '\x00010541'),
	(-6869944539378371760, 10, 8, '\x00010541'),
	(6834963867258796590, 10, 8, '\x0001054100020581'),
	(8253604615287234003, 10, 8, '\x00010541'),
	(-1566540771641905979, 10, 8, '\x00010541'),
	(7208279403393927998, 10, 8, '\x00020584'),
	(4681665781835383343, 10, 8, '\x00020581'),
	(-4215546915379618497, 10, 8, '\x00020581'),
	(-2451447168095867753, 10, 8, '\x00020581'),
	(-51167489856752280, 10, 8, '\x00020581'),
	(-4720260786216218989, 10, 8, '\x00020581'),
	(-3052209325206563374, 10, 8, '\x00020581'),
	(-5650773410580132732, 10, 8, '\x00020581'),
	(-8834796139616287244, 10, 8, '\x00020581');



INSERT INTO cairn.passages (memory_key, scope_id, number, section, section_chars, text) VALUES
	(8, 10, 2, '1. Queue jobs in Redis > Consequences', 65, '## Consequences

A lost server drops the jobs of its last second.'),
	(8, 10, 1, '1. Queue jobs in Redis > Decision', 56, '## Decision

Jobs wait in Redis, which the workers poll.'),
	(8, 10, 0, '1. Queue jobs in Redis > Status', 19, '## Status

Accepted');









INSERT INTO cairn.passkeys (id, principal_id, key_id, public_key, sign_count, name, is_confirmed, created_at, last_used_at) VALUES
	('5c2ceb59-ade8-4383-9fc4-d163f63c3301', 7, '\x4b49e0e424d14ba224ff08dcbf11ba24', '\xa401010327200621582037c8ba4b5f51793c83c48702dfa714b294a2e8b973fa7f4ed3663a9c2adbaace', 1, 'laptop', true, '2026-12-31 01:55:08.805977+00', NULL);






INSERT INTO cairn.postings (term, scope_id, memory_key, length, count) VALUES
	(7495659618431592414, 5, 1, 5, 1),
	(-3928632930590887207, 5, 1, 5, 1),
	(2595249274413402099, 5, 1, 5, 1),
	(3654056122630161310, 5, 1, 5, 1),
	(1747558399108893789, 5, 1, 5, 1),
	(4713702876673470230, 5, 1, 5, 1),
	(7839841271434011937, 5, 2, 3, 1),
	(-339162738548374635, 5, 2, 3, 1),
	(6372879228073156585, 5, 2, 3, 1),
	(-6901435895227059597, 5, 2, 3, 1),
	(7839841271434011937, 5, 3, 3, 1),
	(-339162738548374635, 5, 3, 3, 1),
	(6372879228073156585, 5, 3, 3, 1),
	(3455511277409017178, 5, 3, 3, 1),
	(-7945825473038157150, 4, 4, 4, 1),
	(-5183998137845934376, 4, 4, 4, 1),
	(267915218604162319, 4, 4, 4, 1),
	(-443742142249368140, 4, 4, 4, 1),
	(1940848846483342034, 4, 4, 4, 1),
	(7771947820994515249, 4, 4, 4, 1),
	(-6084082140550247290, 10, 5, 7, 4),
	(3552179853424852361, 10, 5, 7, 1),
	(1940848846483342034, 10, 5, 7, 1),
	(1098047785666937164, 10, 5, 7, 1),
	(4591993275906822778, 10, 5, 7, 1),
	(9099321987576087669, 10, 5, 7, 1),
	(-4796332415257496960, 10, 6, 3, 1),
	(-5597095468959799802, 10, 6, 3, 1),
	(6372879228073156585, 10, 6, 3, 1),
	(4681665781835383343, 10, 6, 3, 1),
	(-3246844270906440007, 10, 6, 3, 1),
	(-5597095468959799802, 10, 7, 3, 1),
	(6372879228073156585, 10, 7, 3, 1),
	(4681665781835383343, 10, 7, 3, 1),
	(-3246844270906440007, 10, 7, 3, 1),
	(1940848846483342034, 10, 7, 3, 1),
	(-3162739404376261175, 10, 7, 3, 1),
	(-649571662916077706, 10, 8, 31, 4),
	(8058699830876180943, 10, 8, 31, 4),
	(-5882027576122421468, 10, 8, 31, 6),
	(4591993275906822778, 10, 8, 31, 5),
	(-2819802130321065183, 10, 8, 31, 5),
	(-131684025740408254, 10, 8, 31, 1),
	(8686767800323692216, 10, 8, 31, 1),
	(-5871546025924807862, 10, 8, 31, 1),
	(-8356548784595365372, 10, 8, 31, 1),
	(-6869944539378371760, 10, 8, 31, 1),
	(6834963867258796590, 10, 8, 31, 2),
	(8253604615287234003, 10, 8, 31, 1),
	(-1566540771641905979, 10, 8, 31, 1),
	(7208279403393927998, 10, 8, 31, 1),
	(4681665781835383343, 10, 8, 31, 1),
	(-4215546915379618497, 10, 8, 31, 1),
	(-2451447168095867753, 10, 8, 31, 1),
	(-51167489856752280, 10, 8, 31, 1),
	(-4720260786216218989, 10, 8, 31, 1),
	(-3052209325206563374, 10, 8, 31, 1),
	(-5650773410580132732, 10, 8, 31, 1),
	(-8834796139616287244, 10, 8, 31, 1);









INSERT INTO cairn.refresh_tokens (secret_hash, connection_id, expires_at, used_at) VALUES
	('\x20cc50ee137064a5d35326014d130ec55d2accfde159000fd69b800fae783bb7', '2648868f-a6c2-40ee-9abf-958abba006f4', '2027-01-30 01:55:08.582098+00', NULL);



INSERT INTO cairn.retention (audit, credentials, has_trimmed_audit) VALUES
	('36500 days', NULL, false);



INSERT INTO cairn.saved_views (id, scope_id, shown_scope_id, title, query, listing, is_pinned, creator_id, created_by, created_at, later_filters) VALUES
	('15bd9829-bf57-45a3-bbfe-1d9dc09bb312', 10, NULL, 'All about money', 'money', '{"sort": "updated", "as_of": null, "since": null, "author": "", "filter": {"tags": [], "kinds": [], "scope": "", "min_trust": "unverified"}, "status": "active", "group_by": "", "only_named_scope": false}', true, 7, 'mai', '2026-12-31 01:55:07.174728+00', '{}');



INSERT INTO cairn.scope_counters (scope_id, last_event, documents, total_length, extra_passages, packed_to) VALUES
	(1, 0, 0, 0, 0, 0),
	(2, 0, 0, 0, 0, 0),
	(3, 0, 0, 0, 0, 0),
	(6, 0, 0, 0, 0, 0),
	(7, 0, 0, 0, 0, 0),
	(5, 10, 3, 11, 0, 0),
	(4, 1, 1, 4, 0, 0),
	(8, 0, 0, 0, 0, 0),
	(9, 0, 0, 0, 0, 0),
	(11, 0, 0, 0, 0, 0),
	(12, 0, 0, 0, 0, 0),
	(10, 8, 4, 44, 2, 0);



INSERT INTO cairn.scope_sizes (scope_id, org_id, bytes) VALUES
	(5, 3, 272),
	(4, 3, 54),
	(10, 8, 405);



INSERT INTO cairn.sign_in_links (secret_hash, principal_id, expires_at) VALUES
	('\xb32c9d320c3dea28001194511d12de13b23459b6835ee24b92d319ed5b8455b0', 1, '2026-12-31 02:55:02.895151+00');



INSERT INTO cairn.storage_cap (org_bytes, counted_since) VALUES
	(0, '2026-12-31 01:55:02.458955+00');









INSERT INTO cairn.uses (scope_id, memory_id, served, last_used_at) VALUES
	(5, 'eb8bc58f-2a55-4a9b-bab9-47a2773c2a6b', 1, '2026-12-31 01:55:07.201303+00'),
	(10, '3b2d0580-839f-4d13-b760-ae4cdb7883af', 1, '2026-12-31 01:55:07.219877+00');



INSERT INTO cairn.vectors (memory_key, scope_id, model_id, chunk, sketch, embedding, passage, cell) VALUES
	(1, 5, 1, 1, B'001100111101100100001010001100110110100101111000110000001000101000101110101011010110101111110110000000100011100100111000110011000111111010111010100111010000011011011100011001010001011100001011001101100010100000100111001010110011000001000010000010111101100001101011010111011010001001100000001010010011011011010100000011001000100111001111011110000110101011101101100101000010011000000001', '[-0.053619385,-0.0029506683,0.049224854,0.033203125,-0.06695557,-0.015068054,0.011161804,0.0058288574,0.044006348,0.006511688,-0.009552002,0.029037476,0.02670288,-0.052825928,-0.027053833,0.07672119,-0.0770874,-0.014602661,-0.044525146,-0.003490448,0.020080566,-0.0118637085,0.03338623,-0.075683594,-0.049804688,-0.03793335,0.002960205,0.036895752,-0.04840088,-0.18615723,0.025009155,0.004020691,-0.016708374,0.019836426,0.04244995,-0.07861328,0.07946777,-0.034606934,-0.0231781,0.04421997,-0.0037403107,0.01777649,0.008110046,0.02357483,0.09979248,-0.032440186,-0.1003418,-0.01309967,0.0047416687,0.021209717,-0.021728516,-0.06713867,-0.011260986,-0.026153564,-0.008338928,-0.15100098,0.05029297,-0.06262207,-0.046539307,-0.016067505,0.050567627,-0.058654785,0.034423828,-0.064575195,-0.01309967,-0.019134521,0.04135132,-0.012939453,0.048187256,0.027435303,0.060302734,-0.051513672,0.06573486,-0.039276123,0.14257812,-0.0395813,0.005519867,0.027114868,-0.009719849,0.016174316,-0.099243164,0.06359863,0.016662598,-0.059173584,0.018341064,-0.0345459,0.01940918,0.037109375,0.00080013275,0.12432861,0.03643799,0.02305603,-0.02218628,0.019424438,0.029891968,-0.014762878,-0.09124756,-0.06573486,-0.079833984,-0.017105103,-0.04953003,-0.034484863,0.06976318,-0.10296631,-0.013191223,-0.0052986145,0.015556335,0.06958008,0.0060195923,-0.06896973,-0.04159546,0.07763672,-0.048980713,-0.03704834,0.011787415,0.09301758,0.06274414,-0.035980225,-0.07867432,-0.02796936,0.04800415,0.012451172,-0.057861328,-0.036193848,0.0390625,0.019317627,-0.018753052,-0.015625,-0.05444336,0.03930664,0.023025513,0.009719849,0.021560669,0.014892578,0.0055885315,-0.029373169,0.044067383,-0.04257202,0.07940674,0.008552551,0.0025196075,-0.027740479,0.030685425,-0.045959473,0.046051025,-0.04849243,-0.06958008,0.009918213,0.016586304,0.072509766,-0.0039787292,0.033294678,-0.0491333,-0.042663574,-0.0076293945,-0.085632324,-0.13806152,0.042755127,0.06317139,-0.011413574,0.044158936,0.0143585205,-0.05984497,0.009841919,0.0036907196,0.01322937,-0.0036506653,-0.025604248,-0.033691406,0.016464233,0.02911377,-0.049865723,-0.06524658,0.0018196106,-0.05255127,0.01071167,-0.025665283,-0.046417236,-0.0069389343,0.0033893585,-0.022354126,0.03225708,0.10827637,0.008392334,-0.022903442,-0.051330566,-0.0018196106,-0.02720642,0.0066108704,-0.021911621,0.013618469,0.008079529,-0.0013103485,-0.04849243,0.1529541,0.018249512,-0.01335907,0.010032654,0.022521973,-0.055633545,-0.010353088,-0.021270752,0.14501953,-0.054351807,0.016799927,-0.004058838,-0.050109863,-0.00080013275,-0.049560547,-0.03338623,0.021392822,-0.020843506,-0.028884888,0.0023403168,0.041534424,0.059295654,-0.10064697,-0.012550354,0.010009766,-0.014633179,0.06744385,-0.026016235,0.008148193,0.030822754,-0.0385437,-0.01878357,0.046539307,0.0152282715,-0.055145264,-0.0345459,-0.025009155,-0.020523071,-0.1998291,0.051635742,-0.03741455,-0.01109314,-0.069885254,-0.038269043,0.007896423,-0.028182983,-0.02911377,-0.010406494,-0.009857178,-0.03540039,0.061920166,-0.012168884,0.029418945,0.099243164,0.040771484,0.026763916,-0.047210693,0.050750732,0.024765015,-0.042938232,-0.022766113,-0.0066184998,-0.026855469,0.004711151,0.004371643,-0.031173706,0.16308594,-0.06530762,0.08319092,0.048309326,-0.016235352,0.07714844,-0.0143585205,0.060760498,0.016220093,0.011909485,-0.038116455,0.062805176,0.03616333,-0.11102295,0.013298035,-0.018478394,-0.064941406,-0.07043457,0.047546387,-0.039123535,-0.013282776,0.07116699,0.060577393,-0.06286621,-0.029159546,-0.019256592,-0.054138184,-0.10632324,-0.038269043,-0.045440674,0.058654785,-0.0892334,0.05883789,-0.038970947,-0.010887146,0.07550049,-0.030029297,-0.0074005127,0.009277344,0.05609131,-0.004878998,0.006259918,0.041503906,-0.04257202,0.036010742,0.047454834,-0.07244873,0.04156494,-0.00248909,0.017166138,-0.039916992,-0.022003174,-0.0061912537,-0.011543274,-0.01939392,-0.06286621,0.030670166,0.009750366,-0.030334473,-0.05065918,0.011688232,-0.041046143,-0.028045654,-0.022064209,0.1694336,-0.023162842,-0.06756592,0.070495605,0.035003662,0.0058784485,-0.034088135,-0.072753906,0.014503479,0.046325684,0.16467285,0.05050659,-0.010673523,0.10046387,0.018005371,0.018722534,0.021362305,-0.013587952,-0.010643005,-0.018753052,-0.015312195,0.0010004044,0.0146102905,-0.095214844,0.0020198822,-0.0040397644,0.007369995,-0.080200195,0.0881958,0.008117676,0.091430664,-0.013687134,0.010391235,0.038757324,-0.022994995,0.068237305,0.0066604614,-0.0052986145,-0.06347656,0.0032291412,-0.06359863,0.062194824,-0.08062744,-0.0029907227,-0.07348633,-0.066589355,0.023147583,-0.014297485,-0.007160187,0.019805908,0.07885742,-0.026870728,-0.020599365,-0.017684937,-0.02166748,-0.0519104,-0.048034668,-0.028320312,-0.1451416,0.062164307]', NULL, NULL),
	(2, 5, 1, 1, B'010101001110000100001000001110111000111101011100110000001011110100101110101000010010001111001101000000000110100111011000100000000001000101111010100111000000011001010110011001110111011001001010001011101010000010111101000000000111101101010000010011011111101100101011111111001001011011100101010010110011111011001100110000000001100111001110011000001010010010001001010001000110111101000101', '[-0.026443481,0.011161804,-0.057159424,0.0085372925,-0.03314209,0.007751465,-0.06536865,-0.020889282,0.02218628,0.010810852,0.027175903,-0.05886841,-0.05053711,-0.044189453,-0.040618896,0.08215332,-0.057891846,-0.02609253,-0.025344849,-0.01499176,0.0046310425,-0.09539795,-0.029342651,-0.049621582,-0.072631836,-0.01374054,0.028198242,0.028701782,0.036315918,-0.1071167,0.030303955,0.015083313,0.026641846,-0.0038700104,-0.01966858,-0.10229492,0.078430176,0.01499939,0.05899048,0.011260986,-0.099487305,0.06561279,-0.06939697,0.07550049,0.16821289,0.02508545,-0.05355835,-0.0019197464,0.011810303,0.04714966,-0.0119018555,-0.10668945,-0.058044434,-0.011138916,-0.020980835,-0.0463562,0.042022705,-0.0056991577,0.02444458,0.013267517,0.020385742,0.018875122,-0.004009247,0.021011353,-0.032928467,-0.04425049,0.101257324,-0.0018997192,0.028701782,0.011528015,0.060272217,-0.022949219,0.03552246,-0.027816772,0.057769775,-0.04638672,-0.06359863,-0.013221741,-0.0075302124,0.08557129,-0.032958984,-0.00982666,0.0340271,-0.0095825195,-0.03829956,-0.011947632,0.02809143,0.024841309,0.015670776,0.06573486,-0.0014801025,-0.022491455,0.0048599243,0.020233154,-0.04034424,0.0054016113,-0.19458008,-0.060028076,-0.015151978,-0.017150879,-0.005088806,-0.014717102,-0.003660202,-0.027908325,-0.05065918,0.03366089,0.055023193,-0.022262573,0.018188477,-0.0552063,-0.07147217,0.111450195,0.012062073,0.0016698837,-0.011581421,0.007598877,0.0030498505,-0.031402588,-0.001830101,-0.054473877,0.00484848,-0.008872986,-0.02355957,-0.0012702942,-0.037719727,-0.003019333,-0.0050697327,-0.035491943,-0.01020813,-0.0814209,-0.03173828,0.046844482,-0.14038086,-0.056915283,-0.023330688,0.025726318,-0.009262085,0.053649902,0.05657959,0.017868042,0.020217896,-0.09082031,0.044433594,-0.09698486,0.020706177,-0.049102783,-0.09460449,0.06994629,0.029083252,0.057861328,-0.014968872,-0.046813965,-0.03253174,-0.030059814,-0.029708862,-0.0076789856,-0.046173096,0.057739258,0.02760315,-0.03152466,-0.02923584,0.016921997,-0.049224854,0.06365967,-0.06451416,0.029891968,0.031982422,-0.010719299,-0.0647583,0.058654785,0.020767212,-0.020324707,-0.02633667,0.00068998337,0.012901306,0.013496399,-0.007701874,0.07714844,0.023727417,0.0019702911,-0.0039405823,0.0692749,0.021728516,-0.062469482,-0.029067993,0.00440979,-0.013633728,-0.042510986,0.0055885315,-0.041412354,0.02609253,-0.0055999756,-0.042053223,-0.012779236,0.019973755,-0.020431519,0.023651123,0.0692749,0.019515991,-0.012809753,0.0042495728,-0.046051025,0.17822266,-0.047210693,-0.00081014633,-0.021972656,-0.10809326,-0.06222534,0.012107849,-0.012542725,0.001449585,0.09411621,0.0003900528,0.039215088,-0.008758545,0.0067100525,-0.026489258,-0.12854004,-0.038238525,-0.016845703,-0.02116394,-0.012397766,-0.0016202927,-0.010246277,-0.08569336,0.042236328,0.030838013,0.04586792,0.00982666,-0.050323486,0.020095825,0.0003299713,-0.08428955,0.03353882,-0.03918457,0.052612305,-0.052337646,-0.009269714,-0.061340332,-0.026443481,-0.037902832,0.03414917,-0.016860962,-0.008682251,0.13842773,0.12164307,-0.015022278,0.00074005127,0.064331055,0.014816284,0.03967285,0.013656616,0.050750732,-0.006881714,0.0019893646,0.019165039,-0.022369385,-0.005039215,0.03253174,-0.04107666,0.03604126,-0.039215088,0.023834229,0.05355835,0.03491211,0.004459381,0.040802002,0.058929443,0.026382446,0.026245117,-0.02709961,-0.003129959,0.0031204224,-0.022125244,-0.015182495,0.007209778,-0.014511108,0.012062073,0.016586304,-0.028030396,0.02658081,0.07574463,0.018722534,-0.08282471,-0.04043579,0.024429321,-0.039215088,0.031402588,-0.06652832,0.0018997192,-0.009811401,-0.0029201508,0.0003399849,-0.13549805,0.07055664,0.057159424,-0.0090789795,-0.08905029,0.083740234,0.006778717,0.0058403015,0.026626587,0.02659607,-0.0093307495,0.016983032,0.08074951,-0.05078125,-0.032226562,0.007381439,0.004261017,-0.07647705,-0.012680054,0.045928955,0.17370605,-0.085876465,-0.03756714,-0.009887695,-0.027069092,-0.066101074,-0.018341064,-0.060821533,-0.010131836,-0.07873535,0.028274536,0.10699463,-0.081604004,-0.043945312,0.072631836,0.043945312,0.105407715,-0.0032405853,-0.09106445,0.035217285,0.034851074,0.13549805,-0.019577026,-0.054473877,0.13305664,0.012962341,-0.005420685,-0.04574585,-0.060333252,-0.0496521,-0.03314209,0.0690918,-0.016647339,0.0018100739,-0.01737976,-0.03543091,0.031143188,-0.010566711,-0.00022995472,0.085510254,-0.023345947,-0.10827637,-0.023483276,0.05307007,-0.011817932,-0.01739502,0.02633667,-0.0013999939,0.068359375,-0.15441895,-0.0032691956,-0.06506348,0.003200531,-0.066467285,-0.0009498596,-0.011360168,0.019073486,0.036712646,-0.08538818,0.0032901764,0.08526611,0.008773804,0.013549805,-0.0037002563,0.013847351,-0.018295288,-0.09832764,-0.021636963,0.0048103333,-0.1920166,0.02078247]', NULL, NULL),
	(3, 5, 1, 1, B'000101011100000110011000000100101110111101011100110001001010001001101010101000010110100111001101000000100111100101011000110000000011000101111010000111001010011001010110011100001110110001111010011011101010110010011001000000010111000001010000010011111111101100101011111111011100011001100101010110111011101111000101110000000001100101001110010000011010001110001011010100010110111100000101', '[-0.049865723,-0.019042969,-0.007987976,0.01171875,-0.061523438,0.03930664,-0.056365967,0.0044898987,0.060302734,0.026931763,-0.02067566,-0.06829834,-0.023223877,-0.017974854,-0.025802612,0.02960205,0.017486572,-0.007499695,-0.004760742,0.0637207,0.00037002563,-0.099487305,-0.013946533,-0.046875,-0.022613525,-0.05822754,-0.03074646,0.030975342,-0.00026011467,-0.10772705,0.014099121,-0.02053833,0.012641907,0.016845703,0.0039482117,-0.07067871,0.060333252,0.034301758,0.041503906,0.021850586,-0.12042236,0.04144287,-0.06689453,0.081970215,0.140625,0.024414062,-0.056732178,-0.01828003,0.005218506,0.02482605,-0.009277344,-0.09790039,-0.036865234,0.031066895,-0.0093307495,-0.058258057,0.007068634,-0.011581421,0.019256592,-0.0071907043,-0.000100016594,-0.0009198189,0.02961731,-0.015777588,-0.050842285,0.0071907043,0.099731445,-0.015777588,0.056854248,-0.021575928,0.043029785,-0.076049805,0.071899414,-0.06665039,0.0791626,-0.024475098,-0.06890869,-0.032470703,-0.0057907104,0.058807373,-0.025405884,0.04473877,0.009567261,-0.027664185,0.021987915,-0.02784729,-0.0098724365,0.018234253,0.019607544,0.1697998,-0.035491943,-0.007949829,0.020446777,0.041229248,-0.013328552,0.011161804,-0.14892578,-0.07678223,-0.06677246,-0.0029697418,-0.025146484,-0.044158936,0.002380371,-0.030929565,-0.040008545,0.008880615,0.015533447,0.011787415,0.015068054,-0.023071289,-0.08300781,0.08929443,-0.02633667,0.010437012,-0.016357422,0.0060806274,0.011802673,-0.05303955,-0.019836426,-0.061431885,0.029571533,0.028396606,-0.025436401,-0.0059394836,-0.018676758,-0.017196655,-0.02017212,-0.057434082,-0.022735596,-0.0317688,0.008323669,0.064819336,-0.13806152,-0.0335083,-0.005268097,0.03048706,-0.026229858,0.039978027,0.091552734,0.05154419,0.03237915,-0.04434204,0.02470398,-0.12054443,-0.035827637,-0.020004272,-0.07922363,0.05847168,0.015327454,0.03945923,-0.012329102,-0.050994873,0.022003174,-0.018600464,0.0074386597,-0.043884277,-0.044891357,0.009277344,0.018035889,-0.01461792,-0.019256592,0.01159668,-0.039794922,0.044769287,-0.030044556,0.025985718,0.048675537,-0.030212402,-0.05508423,0.045654297,0.01133728,0.016708374,-0.009750366,-0.0040016174,-0.013221741,-0.0030708313,0.00843811,0.017318726,0.062194824,-0.019226074,0.0082092285,0.035217285,-0.019897461,-0.036376953,-0.0077209473,0.03302002,0.0021190643,0.0014095306,0.025512695,-0.039398193,0.05883789,-0.016174316,-0.05014038,0.032348633,0.07373047,-0.047332764,0.015457153,0.10064697,0.03173828,-0.0006599426,0.03451538,-0.042938232,0.18945312,-0.07397461,0.010032654,0.050476074,-0.13830566,-0.06530762,0.02229309,-0.0758667,-0.019439697,0.09716797,0.021484375,-0.025405884,-0.0071105957,0.02029419,-0.05227661,-0.11810303,-0.010559082,-0.020965576,-0.050750732,-0.012306213,-0.029373169,0.030166626,-0.026885986,0.037719727,0.047180176,0.024963379,-0.030426025,-0.07470703,-0.02696228,-0.008300781,-0.09741211,0.0143585205,-0.04711914,0.06500244,-0.0680542,-0.0104522705,-0.06994629,-0.03753662,-0.03152466,0.051330566,-0.036010742,-0.018936157,0.09100342,0.114868164,0.021057129,0.010070801,0.020492554,0.008651733,0.07489014,0.041290283,0.019104004,-0.017745972,0.00995636,0.027526855,-0.046569824,-0.05090332,0.0030002594,-0.056488037,2.9981136e-05,-0.05883789,0.039733887,0.042663574,0.050567627,0.0035305023,0.0053482056,0.06744385,0.03503418,0.027191162,-0.0090408325,0.014816284,0.029266357,0.020095825,-0.00730896,-0.0032100677,-0.04336548,0.0034008026,0.010231018,-0.0473938,-0.039794922,0.049926758,0.011230469,-0.09057617,-0.019561768,0.008407593,-0.04550171,0.018295288,-0.0690918,0.00011998415,-0.018539429,0.024642944,0.034118652,-0.12121582,0.044677734,0.099975586,0.04727173,-0.050323486,0.07635498,0.018447876,0.03857422,-0.00605011,0.044189453,0.0016202927,0.0357666,0.014961243,-0.019836426,-0.033813477,-0.005718231,0.014122009,-0.08148193,0.040740967,0.037353516,0.10101318,-0.029067993,-0.013290405,-0.061035156,-0.03491211,-0.08306885,-0.034057617,-0.10424805,-0.0029907227,-0.062194824,0.010879517,0.12084961,-0.041809082,-0.050964355,0.062347412,-0.019607544,0.09661865,-0.012832642,-0.06774902,0.022766113,0.051330566,0.14648438,-0.02279663,-0.046142578,0.11425781,-0.012626648,-0.050933838,-0.040130615,-0.08282471,-0.041931152,0.028564453,0.07928467,-0.049865723,0.031707764,-0.02557373,-0.057739258,-0.0060310364,0.008331299,0.025115967,0.09020996,-0.013969421,-0.12030029,-0.021621704,0.051940918,-0.037597656,0.0110321045,0.008163452,-0.013069153,0.083618164,-0.14208984,0.026992798,-0.09307861,-0.0019197464,-0.06738281,0.012458801,-0.07397461,0.016555786,0.03515625,-0.038909912,0.0019798279,0.06933594,0.0435791,0.00248909,-0.0020694733,-0.0024108887,-0.019104004,-0.09631348,-0.022415161,0.018035889,-0.19665527,0.032836914]', NULL, NULL),
	(4, 4, 1, 1, B'010000111101000101011001101100000000111101011101110101000000100000000011101111110110001111111010100001100011010101011000110010001011000000110010100110000010000110010110010101001010111100100001111001111010111010111010000010011011101001010000010111110100100010001111110101011010010011000000000010111000011001101001110100010001110101001011010000001110000010000101010100001000110110100001', '[-0.017059326,0.043182373,-0.015060425,-0.012290955,-0.013832092,-0.048309326,0.012382507,0.003730774,0.023010254,0.00995636,-0.002439499,0.00031995773,-0.023345947,-0.008293152,-0.0039901733,0.01940918,-0.05218506,0.025253296,-0.010848999,0.058776855,0.01159668,-0.035247803,-0.007118225,0.0059394836,0.004058838,-0.06732178,0.0064697266,0.04144287,-0.05722046,-0.21032715,-0.0064315796,-0.020477295,-0.012016296,-0.06915283,-0.052642822,-0.061798096,0.009407043,0.020614624,0.018081665,0.04724121,-0.004951477,0.1149292,-0.03857422,0.057434082,0.22143555,0.0044898987,-0.061462402,0.024505615,0.0059318542,0.036468506,-0.009399414,0.0022201538,-0.063964844,0.0027809143,-0.032226562,-0.12445068,-0.044891357,-0.022445679,-0.011749268,-0.037109375,0.014007568,-0.02671814,-0.048980713,-0.008796692,-0.07269287,-0.020019531,-0.028305054,-0.013656616,-0.042877197,-0.004310608,0.02923584,0.030395508,0.07952881,-0.12225342,0.06359863,0.022354126,0.007980347,0.059692383,0.026977539,0.11743164,-0.0075302124,0.036895752,0.005050659,-0.049835205,-0.016952515,-0.0579834,0.04586792,0.064575195,0.031433105,0.038482666,0.0040397644,0.01687622,0.057800293,-0.0066719055,0.012130737,-0.06121826,0.018661499,-0.020614624,-0.110839844,-0.009010315,-0.008201599,0.00548172,0.04019165,-0.05328369,-0.0033493042,-0.016616821,0.06329346,0.1060791,-0.025283813,0.012802124,-0.00021004677,0.12561035,-0.02293396,0.027709961,-0.14123535,0.060546875,0.055725098,-0.011436462,-0.0057411194,-0.0040512085,0.02166748,0.071777344,-0.0003399849,-0.022583008,0.051483154,-0.06774902,-0.0037994385,-0.042388916,0.027999878,-0.093566895,0.09527588,0.011207581,-0.016143799,-0.07110596,-0.062286377,-0.022613525,-0.013542175,-0.00040006638,0.03427124,0.02684021,-0.081604004,-0.060302734,0.0057411194,-0.047027588,0.060272217,-0.016952515,-0.080322266,0.04574585,0.025436401,-0.013877869,-0.05368042,-0.033050537,-0.031555176,-0.027557373,0.0259552,-0.040283203,-0.0574646,-0.026168823,-0.062408447,0.016815186,0.0054893494,-0.033172607,-0.011421204,0.11065674,-0.009597778,0.051818848,0.0072517395,-0.0035705566,-0.090026855,0.055358887,-0.0016498566,0.0015296936,-0.064331055,0.05331421,-0.030517578,-0.014312744,0.00087976456,-0.0395813,0.014450073,-0.0001399517,0.03845215,0.009849548,7.998943e-05,0.038970947,-0.062683105,-0.0045204163,0.062683105,-0.048919678,-0.052734375,-0.046539307,-0.043640137,0.06237793,0.011497498,0.01399231,0.10961914,-0.04901123,-0.053955078,0.06585693,0.031097412,0.008628845,0.03677368,-0.05001831,0.22741699,-0.020248413,0.02293396,0.03152466,0.007019043,-0.0904541,0.02079773,-0.045440674,0.0058403015,0.03451538,0.02949524,-0.00029993057,0.044525146,-0.030426025,-0.06878662,-0.026138306,-0.042419434,-0.03250122,0.011917114,-0.037902832,-0.038879395,0.12988281,0.00945282,-0.0038108826,0.013572693,0.07647705,0.0077590942,-0.010322571,0.0079193115,-0.012908936,-0.029632568,0.021606445,-0.031982422,0.028182983,-0.15002441,-0.06378174,-0.012786865,-0.004310608,-0.021118164,0.047790527,-0.053497314,0.056640625,0.072387695,0.054016113,0.0015802383,0.033355713,-0.017837524,0.02406311,-0.031311035,-0.0071487427,0.10546875,-0.019454956,-0.03152466,-0.0006098747,0.002439499,-0.04736328,-0.035461426,-0.026290894,0.076660156,0.007259369,0.039001465,0.0027198792,0.044067383,0.041503906,-0.0047187805,0.06854248,-0.019866943,0.009506226,-0.034484863,0.00894928,0.0068511963,-0.021957397,0.018081665,-0.03704834,-0.008071899,0.01876831,-0.00289917,-0.033294678,0.022369385,0.064453125,-0.015350342,-0.017089844,-0.049682617,-0.0028800964,-0.041534424,-0.08843994,-0.018966675,-0.0031204224,-0.0047912598,-0.062408447,0.028503418,-0.109802246,0.048431396,0.11273193,0.016326904,-0.052886963,-0.039367676,-0.016921997,-0.028823853,0.003610611,0.07800293,-0.076538086,-0.06097412,0.05178833,0.024124146,-0.008682251,0.02078247,-0.051605225,-0.028900146,0.029205322,0.038909912,0.042114258,-0.029586792,0.01828003,-0.009086609,-0.041534424,-0.078430176,0.024032593,-0.020828247,-0.03829956,-0.06774902,0.036010742,0.103515625,0.031234741,-0.05770874,0.0024700165,-0.006038666,0.052886963,-0.06097412,-0.04928589,0.0317688,-0.0020809174,0.16125488,0.10015869,-0.057159424,0.0019397736,-0.01348114,-0.024993896,-0.072265625,-0.014862061,-0.027862549,-0.093688965,0.06665039,0.018844604,0.037384033,-0.092041016,-0.010948181,-0.048034668,-0.04763794,-0.04171753,0.0039482117,-0.031585693,-0.13220215,-0.037963867,-0.00592041,0.044006348,-0.021438599,0.013290405,-0.06311035,0.043945312,-0.007873535,0.014503479,-0.054473877,-0.01838684,-0.042907715,-0.05493164,0.002210617,-0.002319336,-0.012992859,-0.031341553,0.020324707,0.047943115,-0.027679443,0.039642334,0.020889282,-0.062408447,0.03414917,-0.09429932,-0.0024604797,-0.033111572,-0.17211914,0.035369873]', NULL, NULL),
	(5, 10, 1, 1, B'111100001111001101110001000010100000101101011101110000000000111000101000100000110001001111001011000101100111000001011000110011100010100001001110100101010001011001010111101101010100000011101011011001101010110001011001000011110011010001010100011011111001101001111011001111011010011001000010101000010000011000000001110010010101100111010111110011001110000010011100010001001110010100001000', '[0.03173828,0.03677368,0.005218506,0.008392334,-0.028320312,-0.0022392273,-0.025772095,-0.0038394928,0.016296387,0.020187378,3.9994717e-05,0.005569458,-0.033172607,-0.04244995,0.033355713,0.047821045,-0.054473877,0.023269653,0.014060974,0.007850647,-0.013847351,-0.08227539,-0.01222229,0.0066490173,-0.03111267,-0.05569458,-0.023223877,-0.026428223,0.019454956,-0.23144531,0.031204224,-0.010566711,-0.0104904175,-0.020889282,-0.055267334,-0.05960083,0.050750732,-0.036315918,0.007789612,0.03857422,-0.0914917,0.025375366,-0.022247314,0.009811401,0.029663086,0.029968262,-0.058532715,0.033355713,0.019454956,0.002439499,-0.026931763,-0.0036296844,-0.006931305,-0.03564453,-0.0592041,-0.14807129,-0.00843811,-0.02456665,-0.012039185,-0.014587402,0.07104492,0.02067566,0.07312012,-0.093811035,-0.049713135,-0.02532959,0.07409668,-0.013221741,0.0074501038,-0.061187744,-0.012512207,-0.081604004,0.049743652,-0.046936035,-0.019165039,-0.11151123,-0.04699707,-0.030853271,0.03652954,0.08483887,-0.02331543,-0.011528015,-0.05505371,0.008796692,-0.016983032,-0.019485474,0.012062073,0.049102783,0.026031494,0.18530273,-0.017288208,-0.0027599335,0.023162842,-0.05557251,0.0024204254,0.036224365,-0.11212158,-0.014076233,-0.15441895,0.016036987,-0.059814453,0.0073509216,0.029586792,-0.0059890747,-0.025924683,0.030044556,0.09667969,0.07757568,-0.040618896,-0.054840088,-0.0061416626,-0.021835327,-0.095703125,0.043395996,-0.010772705,0.050964355,0.06585693,-0.046844482,-0.07940674,-0.009613037,0.058898926,0.0259552,-0.038391113,-0.031829834,0.034606934,0.015449524,0.0049705505,-0.018844604,-0.042816162,-0.062194824,0.02557373,-0.0044288635,0.0031108856,-0.05633545,-0.0069618225,-0.031707764,-0.0025501251,0.0046310425,-0.0033397675,-0.0010299683,0.011871338,0.0004901886,0.06088257,-0.011047363,0.061706543,-0.014152527,-0.05593872,0.029037476,-0.030395508,0.06390381,-0.05239868,0.00868988,-0.007926941,-0.017578125,-0.031188965,0.024765015,-0.031143188,0.082336426,0.029144287,-0.030380249,-0.018508911,0.03152466,-0.023544312,0.025558472,-0.0110321045,0.059448242,0.0061302185,0.031463623,0.0065612793,-0.010139465,0.033569336,0.0075187683,-0.0362854,0.024276733,-0.048034668,0.012863159,-0.04309082,0.034240723,-0.008590698,-0.04272461,-0.016067505,-0.080322266,-0.016235352,-0.04953003,0.0010995865,0.028945923,0.01512146,-0.01928711,0.022369385,-0.018325806,0.03805542,0.040649414,-0.02168274,0.06311035,0.10949707,-0.07531738,-0.08502197,0.019836426,0.06768799,-0.103149414,0.057373047,-0.032928467,0.2536621,-0.017364502,0.031555176,0.0044898987,-0.018753052,-0.016418457,-0.07751465,0.015411377,-0.005378723,0.02861023,0.029953003,-0.036834717,-0.026687622,0.014839172,-0.009933472,-0.042877197,-0.04888916,-0.022247314,0.041931152,0.031555176,0.015327454,0.09411621,-0.06488037,-0.02734375,0.04837036,0.018692017,-0.017745972,0.032440186,-0.010658264,-0.032348633,-0.03744507,0.16638184,-0.013473511,0.060546875,-0.060058594,0.0011501312,-0.010398865,-0.029724121,-0.08984375,0.009506226,0.05142212,-0.0072517395,0.046417236,0.020843506,0.03173828,0.07086182,0.0009598732,-0.017089844,-0.0035991669,0.023086548,0.09234619,-0.015914917,0.0023593903,-0.02859497,-0.0015697479,0.01838684,0.0625,0.009788513,0.12597656,-0.017456055,0.028076172,0.060058594,-0.035217285,-0.024887085,0.025985718,0.032043457,0.017333984,0.009681702,-0.023529053,0.045806885,0.008979797,-0.037963867,0.046142578,-0.025283813,-0.04296875,0.017150879,0.041229248,-0.0335083,-0.012779236,0.02168274,-0.004108429,-0.011672974,-0.007129669,-0.031311035,0.0066986084,-0.038146973,0.029144287,-0.06323242,0.017105103,-0.027328491,-0.0047912598,-0.060394287,-0.037353516,0.091430664,-0.083984375,-0.0262146,-0.043121338,-0.057495117,-0.01737976,0.0871582,0.027175903,-0.059143066,-0.064453125,-0.041656494,-0.00053977966,-0.049224854,-0.016098022,-0.084472656,-0.07080078,0.0028800964,0.03717041,0.09301758,-0.017227173,-0.10467529,0.0057296753,-0.008422852,-0.08746338,0.011039734,-0.077697754,0.008972168,-0.008460999,0.08660889,0.1373291,-0.077697754,-0.011062622,0.024520874,0.012779236,0.06768799,-0.056121826,0.023269653,-0.017227173,0.09954834,0.16088867,0.0077209473,0.0077590942,0.008682251,-0.003019333,-0.023605347,0.009483337,0.007129669,-0.03466797,-0.060668945,0.06463623,0.0085372925,0.015823364,-0.012481689,-0.030685425,-0.00248909,-0.02482605,-0.0032291412,0.08404541,-0.058258057,-0.005279541,0.0041503906,0.017044067,0.024276733,-0.058776855,-0.012550354,-0.032196045,0.08062744,-0.11846924,-0.010307312,-0.013046265,0.028564453,-0.09448242,-0.0002501011,0.016296387,0.0025100708,0.01852417,-0.035614014,-0.055419922,0.039001465,-0.0017595291,0.01007843,-0.016525269,-0.018066406,-0.015853882,-0.075927734,0.030685425,-0.01626587,-0.23730469,-0.0036296844]', NULL, NULL),
	(6, 10, 1, 1, B'011101101100000101011000001110010000101101011000110001101000101001111011001000010110000111111010001100000011000101011010101010100011010001110010100011000000010010010100001010000110011001000011111001111010110010111011000011110010100100010000110111110101110101001001111111110000011001100000001010110010011001010001110000000000110111001111111011000010010110000100010100010010011110001101', '[-0.016220093,0.064819336,0.08807373,0.017425537,-0.033691406,0.011711121,0.021408081,-0.044799805,0.037902832,0.016464233,-0.0042381287,-0.034118652,-0.0064697266,-0.028121948,-0.011642456,0.09100342,-0.034698486,0.015312195,-0.020996094,0.04071045,0.019729614,-0.07366943,-0.0035095215,-0.0680542,-0.11907959,-0.019958496,0.009170532,0.00069999695,0.011619568,-0.26098633,-0.019546509,0.0016002655,-0.0069007874,-0.035888672,-0.014320374,-0.061431885,0.057037354,-0.025787354,0.09326172,0.050598145,-0.04937744,0.058166504,-0.0018701553,0.0034809113,0.09674072,-0.02960205,-0.06085205,-0.050689697,0.007171631,0.07824707,-0.00031995773,-0.11669922,-0.03753662,0.0012998581,0.02583313,-0.11633301,0.042297363,-0.08148193,-0.068603516,-0.040374756,0.0736084,-0.023452759,0.03439331,-0.08203125,-0.057403564,0.01423645,0.1060791,0.011459351,0.043395996,-0.0033397675,0.026641846,0.00869751,-0.006160736,-0.056274414,0.121154785,-0.08453369,-0.08239746,-0.025802612,-0.019989014,0.026947021,-0.04949951,0.017669678,0.036224365,-0.037719727,-0.013168335,-0.006919861,-0.08831787,0.1026001,0.023513794,0.13708496,0.030975342,0.031082153,0.027435303,-0.0049095154,0.040893555,-0.036102295,-0.12310791,-0.035064697,0.00038003922,0.0060691833,-0.052215576,-0.0028305054,-0.0044517517,-0.04043579,-0.043792725,-0.036315918,0.06585693,0.09240723,-0.006149292,-0.013397217,-0.027572632,0.12060547,-0.03225708,0.017700195,-0.049346924,0.056518555,0.024719238,-0.044067383,0.040252686,-0.02911377,0.06311035,-0.0054092407,0.0038795471,-0.0044517517,0.0052108765,-0.009407043,0.062164307,-0.044799805,-0.0043411255,-0.068725586,0.030395508,0.09289551,-0.05303955,0.0011196136,-0.07574463,-0.03955078,-0.009529114,0.04736328,0.07299805,0.020370483,-0.030334473,-0.029296875,0.01361084,-0.06750488,0.031799316,-0.057403564,-0.05419922,-0.047027588,0.013656616,0.044189453,-0.008872986,-0.03665161,-0.047668457,-0.045806885,-0.037475586,-0.0046081543,-0.012191772,0.030944824,-0.013847351,-0.023147583,0.011367798,-0.018173218,-0.09020996,0.06604004,-0.033081055,0.052001953,-0.008407593,-0.0045700073,-0.016448975,-0.02619934,0.01222229,-0.0463562,0.0020198822,-0.022232056,-0.007118225,-0.021255493,-0.031402588,0.0020599365,0.0055503845,-0.01335144,-0.020523071,0.052978516,0.0048294067,-0.034973145,-0.050964355,0.007648468,-0.015090942,-0.052886963,-0.02520752,-0.03552246,0.019958496,0.057159424,0.028182983,0.068481445,0.11883545,-0.00233078,-0.014762878,0.072021484,0.026153564,0.02532959,0.014328003,-0.04598999,0.21130371,-0.0059318542,0.058929443,0.055755615,-0.060546875,-0.009361267,0.009887695,-0.08319092,0.0074882507,0.059326172,0.014373779,-0.061828613,0.011077881,0.0013999939,-0.029632568,-0.14331055,-0.04031372,-0.024627686,0.03314209,0.014099121,0.03161621,0.031311035,-0.021713257,-0.03567505,0.043395996,-0.017150879,0.019622803,-0.0067481995,-0.016403198,0.05795288,-0.11407471,-0.052581787,-0.0064315796,0.040618896,-0.06161499,-0.051361084,-0.018798828,-0.09436035,0.00497818,0.08892822,-0.05895996,0.027786255,0.07891846,0.048583984,0.014663696,0.021850586,-0.009902954,0.0028800964,-0.03656006,0.05029297,0.03302002,0.0022602081,-0.018722534,0.021774292,-0.06427002,0.004310608,-0.0028190613,-0.030654907,0.07543945,-0.012077332,-0.004131317,0.011062622,0.014801025,0.002090454,0.029312134,0.068481445,0.0034999847,0.04714966,0.021575928,0.019607544,-0.021057129,-0.030960083,-0.008468628,-0.01574707,-0.07684326,0.014846802,0.035186768,-0.0028190613,-0.025299072,0.010887146,0.021881104,-0.0027008057,-0.028442383,-0.010810852,-0.08227539,-0.0002799034,-0.09197998,-0.026916504,0.005859375,-0.014953613,0.015350342,-0.1227417,0.031219482,0.10461426,-0.0013399124,-0.07489014,0.053955078,-0.003030777,-0.022155762,0.07312012,0.000770092,-0.0074691772,-0.035186768,0.0625,-0.030822754,0.015007019,-0.014808655,-0.028198242,-0.07525635,0.0071411133,0.046936035,0.04171753,-0.03982544,-0.05215454,-0.010246277,-0.017333984,-0.010856628,-0.0116119385,-0.007827759,-0.08312988,-0.034729004,-0.015899658,0.10522461,0.011016846,-0.056274414,0.059387207,0.031341553,0.0039100647,-0.07476807,-0.043273926,0.020904541,0.0067214966,0.16394043,0.0057296753,0.0053596497,0.11621094,0.006690979,-0.007549286,0.04937744,0.033111572,-0.028762817,-0.027816772,-0.019760132,-0.01109314,0.032440186,-0.0836792,-0.039001465,0.010437012,-0.018814087,0.029067993,0.043914795,-0.021148682,-0.018035889,-0.062164307,-0.024246216,0.023895264,-0.033294678,-0.0014600754,-0.050354004,0.0368042,-0.17541504,0.004951477,-0.026855469,-0.0043182373,-0.03692627,0.014266968,-0.10107422,-0.0051498413,0.023117065,-0.055725098,-0.008956909,0.07165527,0.021514893,0.008270264,0.009590149,-0.003660202,-0.045196533,-0.0025691986,0.015609741,0.0028591156,-0.16333008,0.057373047]', NULL, NULL),
	(7, 10, 1, 1, B'011001001100000101011000001010001000111101101000010001101000101001111110101000010110000111111010001000000011110101011010100100100011000001110000100010100000010000010100101010100110010000100011111001111011110010010010000011110010111100110000110111111001100100001001101101110010011101110101001010111010011001010000110000000000110111001110011011010010010110000100010111010110111110001001', '[-0.0146102905,0.057769775,0.093566895,-0.0072402954,-0.04473877,0.0079422,-0.014511108,-0.023025513,0.029754639,0.004989624,-0.012229919,-0.036102295,-0.029174805,-0.05480957,-0.051208496,0.06738281,-0.031433105,0.017318726,-0.020843506,0.042419434,0.029464722,-0.087402344,-0.010772705,-0.04849243,-0.09692383,-0.01852417,0.01335144,-0.0012397766,0.025802612,-0.18664551,-0.00233078,-0.02243042,0.033996582,-0.022003174,-0.0088272095,-0.056243896,0.05795288,0.0021705627,0.062042236,0.04751587,-0.05569458,0.062927246,0.003080368,-0.03274536,0.09991455,-0.050720215,-0.05532837,-0.06274414,-0.0015497208,0.08129883,-0.025024414,-0.13964844,-0.018814087,0.0051116943,0.022903442,-0.124694824,0.052856445,-0.08166504,-0.050109863,-0.028656006,0.0736084,-0.03744507,0.03314209,-0.05380249,-0.050872803,0.019500732,0.097595215,0.024642944,0.029754639,0.012168884,0.041656494,-0.019805908,0.007610321,-0.06365967,0.07659912,-0.0982666,-0.057037354,-0.023345947,-0.017944336,0.026763916,-0.05050659,0.039489746,0.029434204,-0.01361084,-0.01878357,-0.00548172,-0.07977295,0.10040283,0.013648987,0.09649658,0.01876831,0.03164673,0.015083313,-0.026046753,0.0103302,-0.034454346,-0.12017822,-0.0259552,0.037200928,-0.01651001,-0.07104492,-0.00919342,-0.0006799698,-0.039215088,-0.022918701,-0.035980225,0.050109863,0.09082031,0.0078086853,0.0034809113,-0.066833496,0.099487305,-0.047027588,0.00605011,-0.046966553,0.07647705,0.029708862,-0.011482239,0.039398193,-0.03366089,0.057647705,-0.010620117,-0.017715454,0.0076293945,-0.020004272,-0.022705078,0.055511475,-0.025146484,-0.0005698204,-0.054138184,0.0104904175,0.08630371,-0.07556152,-0.04611206,-0.08050537,-0.00868988,-0.055999756,0.05545044,0.0725708,0.021240234,-0.0060806274,-0.012512207,-0.016662598,-0.06939697,0.032592773,-0.03665161,-0.05731201,-0.027893066,0.004558563,-0.023330688,0.0036697388,-0.017333984,-0.04244995,-0.036499023,-0.024459839,-0.023254395,-0.026351929,0.020202637,-0.021713257,-0.0038890839,-0.0044784546,-0.0035095215,-0.08428955,0.038604736,-0.022262573,0.02458191,-0.007209778,-0.03930664,0.0073890686,-0.018676758,0.015487671,-0.04901123,0.0046195984,-0.01473999,0.0011100769,-0.02909851,-0.015060425,0.011909485,0.02583313,-0.010482788,-0.009269714,0.07122803,-0.0017204285,-0.018997192,-0.040008545,-0.015129089,0.010383606,-0.037963867,-0.008956909,-0.02319336,0.013961792,0.055023193,0.034729004,0.034484863,0.10333252,-0.013458252,-0.0062217712,0.09814453,0.0034809113,0.019195557,0.012619019,-0.05822754,0.22290039,0.023742676,0.03933716,0.058532715,-0.06201172,-0.036987305,0.012016296,-0.06173706,-0.0010700226,0.089660645,-0.015701294,-0.047302246,0.007171631,-0.008628845,-0.023345947,-0.15930176,-0.04937744,-0.0065307617,0.019332886,0.028274536,0.04663086,0.027145386,-0.026153564,-0.023254395,0.04257202,-0.034088135,0.012893677,0.002090454,0.0024204254,0.026184082,-0.14685059,-0.044281006,0.00010997057,0.01184082,-0.041778564,-0.06378174,-0.008369446,-0.078063965,0.025680542,0.08831787,-0.053100586,0.016235352,0.07861328,0.071777344,0.019073486,0.0038108826,0.0031204224,-0.019989014,-0.002960205,0.06524658,0.03878784,-0.013267517,-0.007896423,0.0262146,-0.08288574,-0.016036987,-0.0056610107,-0.020904541,0.09906006,-0.009971619,-0.02470398,0.012931824,0.048034668,-0.002040863,0.016296387,0.0680542,-0.013641357,0.02734375,0.020996094,0.011222839,-0.018554688,-0.041870117,0.007171631,-0.015213013,-0.05859375,0.022720337,0.0390625,0.0027694702,-0.045288086,0.03414917,0.030273438,0.0051498413,-0.021377563,0.024932861,-0.09277344,0.00043988228,-0.08081055,-0.035308838,0.010070801,-0.0060310364,0.010276794,-0.10467529,0.022140503,0.13122559,0.0034008026,-0.07775879,0.06512451,-0.024887085,-0.015609741,0.07507324,0.017822266,-0.008560181,-0.04006958,0.07849121,-0.044403076,0.00868988,-0.032592773,-0.027999878,-0.066711426,-0.027877808,0.064331055,0.06347656,-0.0069885254,-0.04876709,-0.033721924,-0.064697266,-0.031204224,-0.03164673,-0.03942871,-0.107910156,-0.040802002,-0.039245605,0.12384033,0.017288208,-0.054016113,0.03982544,0.027404785,0.006259918,-0.0592041,-0.032806396,0.041748047,0.00075006485,0.16320801,-0.024993896,-0.0039100647,0.14038086,0.0063285828,-0.020965576,0.053833008,0.018554688,-0.051727295,0.0060310364,-0.035491943,-0.017227173,0.02659607,-0.08605957,-0.022903442,0.022857666,-0.006378174,0.044189453,0.07067871,-0.021026611,-0.04019165,-0.054870605,-0.00315094,0.05807495,-0.052337646,-0.016845703,-0.039367676,0.027313232,-0.20715332,0.03970337,0.0009498596,0.0037708282,-0.04260254,0.019851685,-0.10095215,0.03930664,0.026687622,-0.04159546,0.009307861,0.06304932,0.0028190613,0.033325195,0.009338379,-0.006340027,-0.028411865,-0.025985718,0.04360962,-0.0011901855,-0.15637207,0.0592041]', NULL, NULL),
	(8, 10, 1, 1, B'001000000000001100011000010110100000110101101100110100000111101010101000111011010100000101001010010010100101011110001001111011110011010001110000100100100110011101011010011111011000111001001011101111111010000100111000100110010011000101010011110111110001101111101010011111001011000000000000001010110001001001000000110010001100101011101111010100001010010010100111010001000110011110001001', '[-0.06488037,-0.0073013306,0.00093984604,-0.011100769,-0.06604004,-0.10839844,-0.030212402,-0.048095703,-0.00053977966,-0.020019531,-0.009361267,-0.006828308,-0.061340332,-0.008918762,0.014961243,0.03289795,-0.02571106,-0.024139404,-0.007358551,0.019500732,0.052825928,-0.1574707,-0.009391785,-0.03527832,-0.091308594,0.01977539,-0.08477783,0.026947021,0.03994751,-0.09454346,0.05065918,-0.015716553,-0.036376953,-0.016647339,-0.0065193176,-0.04437256,0.07421875,0.010986328,-0.025115967,0.058776855,-0.09283447,0.027008057,0.010940552,-0.011352539,0.083862305,0.017913818,-0.0848999,-0.00019001961,0.021331787,0.030395508,-0.010887146,0.036865234,-0.06695557,-0.016403198,-0.03201294,-0.11053467,-0.025985718,0.02746582,0.010971069,0.007221222,0.0154418945,-0.07342529,0.052246094,-0.123413086,0.0011100769,-0.050811768,0.071899414,-0.040863037,0.056793213,-0.011016846,-0.013671875,-0.012069702,0.03552246,0.039276123,0.11126709,-0.043701172,0.04849243,0.017242432,-0.0059509277,0.018203735,-0.061340332,0.04837036,-0.009109497,-0.04309082,-0.0039100647,-0.010116577,-0.060943604,0.0031795502,-0.014923096,0.1237793,-0.005428314,-0.025360107,0.051452637,-0.012123108,0.06573486,-0.066711426,-0.14538574,0.001950264,-0.0793457,-0.02067566,0.027435303,-0.016235352,0.04144287,-0.026611328,-0.019546509,0.03366089,-0.01335144,0.019683838,-0.02734375,0.043884277,0.045166016,0.08416748,0.019348145,-0.022903442,-0.013946533,-0.005458832,0.035614014,-0.063964844,-0.012359619,0.0020103455,0.013900757,0.0048217773,0.0010204315,-0.05529785,0.040649414,0.017745972,0.04031372,0.014091492,-0.05303955,-0.0053215027,0.09844971,0.07495117,-0.09039307,0.003030777,-0.013473511,-0.026443481,-0.056152344,0.07720947,0.15771484,0.05834961,-0.040924072,-0.070739746,-0.016036987,-0.099487305,0.05178833,-0.08544922,-0.1352539,0.0262146,-0.017654419,-0.036132812,0.041778564,-0.02709961,-0.030212402,0.01574707,0.006790161,-0.041046143,-0.016143799,0.10058594,0.00013005733,0.01109314,-0.0042304993,0.014831543,-0.06915283,0.04586792,0.0052986145,-0.070495605,0.01374054,-0.022628784,-0.0020694733,0.012031555,0.0031108856,0.022140503,0.010147095,0.038024902,-0.011009216,0.0110321045,0.014137268,-0.01209259,-0.087646484,-0.028396606,0.004711151,0.037322998,0.028289795,-0.053741455,-0.047332764,0.0044288635,-0.0124435425,-0.036224365,0.044281006,-0.03302002,0.11187744,0.026855469,0.046142578,-0.052246094,0.057434082,0.01360321,0.052856445,0.013427734,0.04901123,0.0029201508,0.009681702,-0.05316162,0.16552734,-0.008102417,-0.035705566,-0.010368347,-0.02645874,0.02986145,-0.016845703,-0.050048828,0.012580872,0.051971436,0.00843811,-0.05633545,-0.00548172,-0.051605225,0.0038890839,-0.07562256,-0.026504517,0.009757996,0.0625,-0.025863647,-0.06274414,0.045532227,-0.046783447,-0.05432129,0.078308105,0.020065308,-0.037139893,-0.03366089,-0.020751953,0.020446777,-0.18737793,0.09515381,-0.033203125,0.010391235,-0.09375,-0.000770092,0.0041618347,0.0022506714,0.02746582,0.04156494,-0.044128418,0.058898926,0.06903076,0.0713501,0.048461914,0.038970947,-0.0069389343,-0.019485474,-0.0064582825,0.051879883,0.08123779,-0.012832642,0.0015096664,0.047332764,0.0055618286,0.02532959,0.004951477,-0.0034809113,0.09100342,-0.042816162,0.04623413,-0.040985107,-0.0040016174,0.05606079,0.025863647,0.056640625,0.025405884,0.013252258,-0.023727417,-0.026763916,0.008926392,-0.006969452,0.0018997192,0.017105103,-0.035095215,-0.049102783,-0.0004799366,-0.020828247,-0.017318726,-0.023666382,-0.009552002,-0.026626587,-0.09832764,-0.026855469,-0.05429077,-0.010429382,-0.012893677,-0.03540039,0.0006198883,-0.02116394,0.06591797,-0.019470215,0.010040283,0.13061523,-0.03778076,-0.031829834,-0.0029201508,0.033691406,-0.02810669,-0.0003299713,0.04611206,-0.004070282,-0.0014801025,0.048034668,-0.07635498,-0.09429932,-0.0063095093,-0.04937744,-0.12792969,-0.03503418,0.038238525,0.057739258,-0.0052490234,-0.05996704,0.006401062,-0.0039787292,-0.0736084,-0.034332275,0.061767578,0.023834229,-0.064453125,-0.0033397675,0.089782715,-0.072143555,0.042907715,-0.03970337,0.06945801,0.09490967,0.00043988228,-0.0044403076,0.012451172,0.02986145,0.14709473,0.001540184,-0.023712158,0.10510254,-0.021026611,0.015792847,-0.045837402,-0.016586304,-0.031585693,-0.085754395,0.073913574,-0.0007300377,0.03286743,-0.050842285,-0.051574707,0.043273926,-0.03286743,-0.022476196,0.05697632,-0.10864258,0.011528015,-0.055358887,-0.025619507,0.044555664,0.01524353,0.091918945,-0.012260437,0.043395996,-0.12243652,-0.006061554,-0.036712646,0.015838623,-0.032958984,-0.0007801056,-0.06665039,0.004070282,0.011138916,-0.0018396378,-0.02116394,0.026763916,0.06604004,0.00919342,0.00085020065,-0.0004799366,-0.01335907,-0.11279297,0.017700195,-0.06427002,-0.18884277,0.020263672]', 0, NULL),
	(8, 10, 1, 2, B'010000000000001111111000010110110000101101011101110101000110101000101010111011110101110101101010000010100101111111001000100011100111011001110010100100100110011000010000110101011100111001101011101011110010000000011010000011000011000001010000110011110001111101101010111111001011000000000101101110010011111001001000110010001100101011010111011101001010010110101011010001000110011101001001', '[-0.06011963,0.029373169,-0.021347046,-0.04458618,-0.0647583,-0.09625244,-0.05227661,-0.02255249,-0.00036001205,-0.013343811,-0.009536743,-0.013191223,-0.052612305,-0.0052986145,0.015457153,0.0635376,0.036102295,0.011238098,0.028686523,0.008888245,0.019989014,-0.13745117,-0.008331299,-0.04647827,-0.070251465,0.013839722,-0.053497314,0.017807007,0.03704834,-0.12988281,0.03781128,0.01146698,-0.048736572,-0.0262146,-0.03640747,-0.06542969,0.023742676,-0.01486969,0.0026798248,0.049743652,-0.07543945,0.034057617,-0.022735596,0.04864502,0.068847656,0.035217285,-0.06390381,0.03161621,0.040802002,0.00069999695,-0.012321472,0.026931763,-0.025970459,0.018981934,-0.07312012,-0.08050537,-0.018554688,0.0065193176,0.051208496,-0.006088257,0.038208008,-0.031707764,0.07055664,-0.06890869,-0.049041748,-0.08001709,0.06982422,-0.06365967,0.08520508,-0.014198303,0.031951904,-0.013542175,0.07989502,0.012588501,0.05593872,-0.043548584,0.057403564,0.0024795532,0.015548706,0.013320923,-0.0836792,0.0044288635,-0.020065308,0.00069999695,0.005329132,0.022918701,-0.08123779,0.019546509,-0.03250122,0.11853027,0.033355713,-0.012832642,0.0077209473,-0.046020508,0.03503418,-0.07525635,-0.18469238,-0.0039787292,-0.12231445,-0.039245605,0.028717041,-0.018096924,0.044433594,-0.0009598732,-0.043395996,0.034423828,-0.026306152,0.03024292,0.015670776,0.058624268,0.02154541,0.026016235,0.010559082,0.014198303,-0.026260376,-0.014472961,0.04260254,-0.061553955,-0.00843811,-0.00579834,0.042907715,-0.016357422,-0.00995636,-0.035125732,0.031143188,0.029464722,0.045440674,-0.0023899078,-0.02746582,0.0076408386,0.100097656,0.096191406,-0.079711914,0.021255493,0.0022506714,-0.011207581,-0.047424316,0.0826416,0.1583252,0.027999878,-0.023101807,-0.060272217,0.022003174,-0.05895996,0.048187256,-0.072753906,-0.10961914,0.010627747,-0.042999268,-0.028366089,0.0095825195,-0.028381348,-0.014877319,0.02394104,0.029586792,-0.038330078,-0.010803223,0.12005615,0.003019333,-0.037078857,-0.019821167,-0.0039100647,-0.060424805,0.047790527,-0.005470276,-0.055633545,-0.01235199,-0.037628174,0.0025405884,0.017181396,-0.028915405,0.002090454,-0.018875122,0.03314209,-0.01058197,0.00579834,0.037597656,0.021865845,-0.033691406,-0.036834717,0.01524353,0.0033493042,0.041870117,-0.01423645,-0.085632324,0.017242432,0.017303467,-0.026779175,0.054840088,-0.023925781,0.110839844,0.026260376,0.054016113,-0.0579834,0.074523926,-0.03161621,0.09106445,0.06304932,0.049621582,0.01864624,-0.04168701,-0.022628784,0.21435547,-0.026184082,-0.0140686035,-0.015296936,-0.0715332,-0.010810852,-0.020629883,-0.06933594,-0.008476257,0.017105103,0.015281677,-0.07775879,0.009101868,-0.03930664,-0.0625,-0.08123779,-0.018249512,-0.014923096,0.06640625,0.0019102097,-0.051330566,-0.00881958,-0.042144775,-0.05770874,0.0680542,0.026794434,-0.043060303,-0.057128906,-0.012832642,-0.007331848,-0.1706543,0.08270264,-0.030654907,0.023376465,-0.077819824,-0.023605347,-0.0033798218,-0.01361084,0.027572632,0.08477783,-0.0440979,-0.0010404587,0.07550049,0.08319092,0.058898926,0.044677734,-0.0028896332,-0.018081665,-0.015449524,0.05630493,0.042510986,0.01939392,0.0062294006,0.004421234,-0.0031394958,0.02973938,0.012161255,-0.004371643,0.07556152,-0.0670166,0.06304932,-0.029937744,0.014953613,0.054351807,0.013641357,0.05215454,0.021362305,0.013008118,-0.054992676,-0.033996582,0.020339966,-0.006690979,0.02041626,0.00566864,-0.048675537,-0.03274536,-0.003540039,-0.00069999695,-0.051635742,-0.0143585205,-0.0005598068,-0.016189575,-0.06982422,0.018600464,-0.026977539,0.011489868,0.044891357,-0.02079773,0.029006958,0.012710571,0.047973633,-0.031463623,-0.017242432,0.12463379,-0.019622803,-0.052642822,0.0028095245,0.013946533,0.010902405,0.011398315,0.038024902,-0.003080368,-0.03277588,0.070495605,-0.0871582,-0.09057617,0.011428833,-0.01939392,-0.14904785,-0.001660347,0.037719727,0.038604736,-0.050689697,-0.09979248,0.017059326,-0.0038890839,-0.061187744,-0.02128601,0.05569458,0.024963379,-0.05432129,-0.035064697,0.084106445,-0.072509766,0.006378174,-0.025512695,0.0013999939,0.062805176,-0.0034999847,0.02116394,-0.006690979,0.011947632,0.14196777,0.0068511963,-0.05053711,0.09692383,0.009033203,0.010063171,-0.018432617,0.02243042,-0.054534912,-0.099731445,0.045959473,-0.016616821,0.03048706,-0.076171875,-0.07867432,0.029708862,-0.019104004,0.0054092407,0.0385437,-0.06439209,0.017623901,-0.028335571,0.010322571,-0.009132385,0.02609253,0.09820557,-0.00076007843,0.008956909,-0.11773682,-0.04727173,-0.08782959,0.0385437,-0.110839844,-0.01676941,-0.073913574,0.0033607483,0.022705078,-0.015022278,-0.021453857,0.0076789856,0.06829834,0.0084991455,-0.018173218,0.001950264,-0.0055503845,-0.08898926,0.024414062,-0.042175293,-0.16516113,0.046203613]', 1, NULL),
	(8, 10, 1, 3, B'010100000100000100010000010010101010111101111100110100100011101000111010111010000100101111100010000010100111111101101000000011100111010001100010000001010010011000010000010111010000111001101011111111101011010000000010000011010011000001010001110111011001100111111011011101011111001010000010101010010111001101000000111011000100101011011110010011001110010110101101110001010011101000101001', '[-0.062164307,0.063964844,-0.024398804,0.014732361,-0.053710938,-0.028244019,-0.019470215,-0.032958984,-0.029174805,0.011352539,-0.023971558,-0.060943604,-0.03805542,-0.026794434,-0.009483337,0.029129028,-0.057800293,-0.012176514,-0.045135498,0.022140503,-0.0059318542,-0.10321045,-0.009880066,-0.027389526,-0.0692749,0.021057129,-0.076660156,-0.013771057,0.060699463,-0.19299316,0.021881104,-0.018966675,0.0020599365,-0.05105591,0.03353882,-0.06750488,0.04260254,0.010597229,0.051727295,0.008979797,-0.008338928,0.051483154,0.02330017,0.0072402954,0.095581055,0.012367249,-0.10406494,-0.063964844,0.04043579,0.016906738,-0.014167786,0.0670166,-0.049468994,-0.023483276,0.012008667,-0.12866211,-0.006008148,-0.018127441,0.007331848,0.019866943,0.003540039,-0.07940674,0.074035645,-0.08258057,-0.014221191,-0.06085205,0.051696777,0.009132385,0.09631348,-0.008300781,0.036987305,-0.077819824,0.046295166,0.018310547,0.056640625,-0.03543091,0.025253296,-0.0107803345,-0.0022602081,-0.008903503,-0.046569824,0.048614502,-0.03060913,-0.058776855,0.04852295,-0.00920105,0.009918213,0.026016235,0.021011353,0.06890869,0.025985718,-0.043823242,-0.042541504,-0.04498291,0.016921997,-0.016143799,-0.16638184,-0.008491516,-0.09741211,-0.015716553,0.0010404587,-0.019424438,0.062805176,-0.050109863,-0.032409668,0.00029993057,0.0071907043,0.0073890686,0.04421997,0.018707275,0.0016098022,0.059631348,-0.01663208,0.055480957,0.017623901,-0.00019001961,0.020019531,-0.048980713,-0.03289795,-0.029968262,-0.010147095,-0.0066986084,-0.022537231,-0.021102905,0.017318726,0.06585693,0.012710571,-0.025131226,-0.03753662,0.014373779,0.017456055,0.0008301735,-0.07739258,0.046173096,-0.0001399517,-0.003730774,-0.028640747,0.039276123,0.12194824,-0.0030708313,-0.050323486,-0.07110596,0.054840088,-0.059295654,-0.01159668,-0.050231934,-0.11682129,-0.032196045,-0.06939697,0.0019607544,-0.0038604736,0.034729004,-0.05053711,-0.018707275,0.022750854,-0.07678223,-0.035705566,0.097229004,0.030197144,-0.03805542,-0.021194458,-0.031677246,-0.073913574,0.008201599,-0.050598145,-0.055419922,-0.02659607,-0.035858154,-0.03692627,0.008598328,-0.056488037,0.006259918,0.013870239,0.031311035,-0.031951904,0.043060303,-0.018356323,-0.015357971,-0.044647217,-0.0017004013,0.02067566,0.044555664,0.05758667,-0.0050201416,-0.05834961,0.023086548,0.03152466,-0.036987305,0.0116119385,-0.039093018,0.14233398,0.00021004677,0.046722412,0.013717651,0.07861328,0.022567749,0.070373535,0.034301758,0.04144287,-0.030853271,0.0055007935,-0.016296387,0.18762207,0.0007801056,-0.050231934,0.042144775,-0.06903076,-0.006210327,-0.013763428,-0.056640625,-0.00013005733,-0.014198303,-0.008491516,-0.05154419,0.0104904175,-0.025054932,-0.035003662,-0.019683838,-0.037597656,-0.022384644,0.06161499,0.005130768,-0.02279663,0.027328491,-0.017364502,-0.056762695,0.10101318,0.039093018,-0.05340576,-0.02168274,-0.030014038,-0.010932922,-0.20043945,0.09857178,-0.005748749,0.05065918,-0.1071167,-0.03540039,-0.00046992302,0.037200928,0.012588501,0.019546509,-0.03463745,0.054626465,0.092285156,0.041046143,-0.0032806396,0.09411621,0.030334473,-0.027282715,-0.03555298,0.05404663,0.06921387,-0.014976501,-0.05810547,0.05166626,0.0022506714,0.034851074,0.0074310303,0.032928467,0.062194824,-0.06213379,0.07434082,0.0074310303,-0.017318726,0.028427124,0.0025901794,0.044769287,-0.004878998,0.0028705597,-0.0390625,0.012458801,0.023666382,0.0016899109,0.06829834,0.012207031,-0.07385254,-0.04446411,0.0053596497,-0.006538391,0.00137043,-0.0082473755,-0.004070282,-0.06384277,-0.008453369,-0.019073486,0.013572693,-0.026367188,0.031829834,-0.043426514,0.07342529,-0.0074005127,0.103637695,-0.041748047,-0.007091522,0.08679199,-0.03967285,0.0068588257,0.029876709,0.015640259,-0.018936157,-0.000289917,0.09265137,0.058929443,-0.003829956,0.045928955,-0.052001953,-0.011772156,-0.011299133,-0.06628418,-0.1328125,-0.0044898987,0.020324707,0.03933716,0.0071907043,-0.050689697,0.008666992,0.008171082,-0.093322754,-0.072753906,-0.011077881,0.007881165,-0.068237305,-0.024505615,0.12200928,-0.06744385,0.05908203,-0.033966064,0.033294678,0.057861328,-0.03717041,0.012199402,0.085876465,0.005760193,0.14501953,-0.019256592,-0.05496216,0.11047363,-0.021026611,-0.04925537,0.02532959,0.0015697479,-0.018463135,-0.077697754,0.030166626,0.0009198189,0.036865234,-0.0569458,-0.07128906,0.034423828,-0.024795532,0.056915283,0.035583496,-0.05999756,0.014320374,-0.025360107,0.022506714,0.0037193298,-0.029586792,0.12719727,0.017456055,0.015655518,-0.10467529,-0.028747559,-0.10583496,0.08874512,-0.08270264,0.006500244,-0.055114746,-0.02017212,0.028884888,0.018127441,0.0036506653,-0.014556885,0.11035156,-0.017547607,-0.03579712,-0.05670166,0.0009899139,-0.09490967,0.020233154,-0.027297974,-0.14111328,0.0023097992]', 2, NULL);






SELECT pg_catalog.setval('cairn.audit_id_seq', 61, true);



SELECT pg_catalog.setval('cairn.batch_items_position_seq', 1, false);



SELECT pg_catalog.setval('cairn.cells_id_seq', 1, false);



SELECT pg_catalog.setval('cairn.dead_letters_id_seq', 1, false);



SELECT pg_catalog.setval('cairn.memories_key_seq', 8, true);



SELECT pg_catalog.setval('cairn.mirrors_id_seq', 1, false);



SELECT pg_catalog.setval('cairn.models_id_seq', 1, true);



SELECT pg_catalog.setval('cairn.outbox_id_seq', 19, true);



SELECT pg_catalog.setval('cairn.principals_id_seq', 7, true);



SELECT pg_catalog.setval('cairn.scopes_id_seq', 12, true);



SELECT pg_catalog.setval('cairn.webhooks_id_seq', 1, true);
