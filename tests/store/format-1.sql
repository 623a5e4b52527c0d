BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('1');
CREATE TABLE conversations (
	id VARCHAR(64) NOT NULL, 
	owner TEXT NOT NULL, 
	title TEXT NOT NULL, 
	seq INTEGER NOT NULL, 
	head TEXT NOT NULL, 
	phase VARCHAR(16) NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	family VARCHAR(64) NOT NULL, 
	branch TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "conversations" VALUES('settled','ann','Settling up in 北京',31,'sha256:c2b8a67d726c754d6c466bcb1c314bc25d81165f9d79a70bc4017c3e1f416dc2','idle',1799062802.1883,'settled','');
INSERT INTO "conversations" VALUES('pending','ann','Go ahead.',6,'sha256:f2ef151f600290e744c01e2ab559b83c39530dc9d1de55087017dd454d21968d','waiting',1799062802.2217,'pending','');
CREATE TABLE documents (
	kind TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (kind, "key")
);
CREATE TABLE events (
	conversation VARCHAR(64) NOT NULL, 
	seq INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	hash TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (conversation, seq)
);
INSERT INTO "events" VALUES('settled',1,1799062798.8049,'sha256:171ba582220b457fb8d87c4462ea3b16f652cd58fbed65ceac9020eb95234cd7','{"type": "configured", "settings": {"tools": ["pay"], "system_prompt": "Be brief."}, "by": "ann"}');
INSERT INTO "events" VALUES('settled',2,1799062798.8051,'sha256:13029e0da66d4366c26a747065404fed5a83b07adcb899751a0c295bdfb659ca','{"type": "message_sent", "text": "Go ahead.", "by": "ann"}');
INSERT INTO "events" VALUES('settled',3,1799062798.8055,'sha256:0a40c05ca512635f743c8ef4a0ec15df588b07f59a2a96fccb09a5873285e8ca','{"type": "tools_bound", "digests": ["sha256:3b03e282d9807d21a24661bfc3f8b980773d97887e7395957497289d5e99f197"], "definitions": [{"name": "pay", "description": "Pay someone.", "parameters": {"properties": {"to": {"type": "string"}, "amount": {"type": "number"}, "dry_run": {"default": false, "type": "boolean"}}, "required": ["to", "amount"], "type": "object"}, "source": "pay_tools.py", "revision": "7e0062c2f8230dde", "injected": [{"argument": "call"}]}]}');
INSERT INTO "events" VALUES('settled',4,1799062798.8127,'sha256:90139d1744eb0f7a61d416f451db8e9ac0fb1c70bdd43f3583c243233def1166','{"type": "model_requested", "model": "stand-in", "tool_choice": "auto", "size": 42, "digest": "sha256:f14d8ffd9c8e3d8357f6b782c16392250ba1bd0934318a2cced953b930f2c9e8", "owner": "1L6brRrHQyNf"}');
INSERT INTO "events" VALUES('settled',5,1799062801.9609,'sha256:fb8f85d8f8db09df09f6eb8f8335db816d648a45d159dd6f33643d62fe76ef47','{"type": "model_replied", "calls": [{"id": "XNaYxnnRv", "name": "pay", "arguments": "{\"to\": \"ann\", \"amount\": 10}", "provider_id": "call_1"}, {"id": "XveGR3ZNv", "name": "pay", "arguments": "{\"to\": \"bob\", \"amount\": 20}", "provider_id": "call_1"}, {"id": "PfFH7JLgz", "name": "pay", "arguments": "{\"to\": \"cy\", \"amount\": 10}", "provider_id": "call_1"}, {"id": "0NfCXbjqs", "name": "pay", "arguments": "{\"to\":\"ann\",\"amount\":10", "provider_id": "call_1"}, {"id": "CV2BXpqRk", "name": "pay", "arguments": "{\"to\": \"di\", \"amount\": 10}", "provider_id": "call_1"}], "finish": "tool_calls", "usage": {"input": 100, "output": 10}, "sent": {"model": "stand-in", "tool_choice": "auto", "stream_options": {"include_usage": true}}}');
INSERT INTO "events" VALUES('settled',6,1799062801.9633,'sha256:88714e38b1e693732e1e247ad4fffbd785a414b5fc1dce443d021c2a176dae1d','{"type": "call_prepared", "call": "XNaYxnnRv", "tool": "sha256:3b03e282d9807d21a24661bfc3f8b980773d97887e7395957497289d5e99f197", "given": {"to": "ann", "amount": 10}, "arguments": {"to": "ann", "amount": 10.0, "dry_run": false}, "digest": "sha256:4c19d50b9dd0665e41ac03e1365fc760d9d90d98c0aecb472e945b6940c188a3"}');
INSERT INTO "events" VALUES('settled',7,1799062801.9762,'sha256:c6238df620f04eca6d06a5ee552739fab87cd1b59a9ff1e5817866aa0679fb8e','{"type": "call_prepared", "call": "XveGR3ZNv", "tool": "sha256:3b03e282d9807d21a24661bfc3f8b980773d97887e7395957497289d5e99f197", "given": {"to": "bob", "amount": 20}, "arguments": {"to": "bob", "amount": 20.0, "dry_run": false}, "digest": "sha256:9a61d17b6f1389cc75d652877cbe4fd17d7d11c0e09bdcd9795028ed2f88e2dd"}');
INSERT INTO "events" VALUES('settled',8,1799062801.9767,'sha256:fcbf7463b2bd9ac1f66b37df520f2fb3e311f7ef1759832a5b90318f5c1f5e81','{"type": "call_prepared", "call": "PfFH7JLgz", "tool": "sha256:3b03e282d9807d21a24661bfc3f8b980773d97887e7395957497289d5e99f197", "given": {"to": "cy", "amount": 10}, "arguments": {"to": "cy", "amount": 10.0, "dry_run": false}, "digest": "sha256:6848d5e4300085b937b5ee5e3298e5b3623c32bde00a1663a435ca1f3f5a87db"}');
INSERT INTO "events" VALUES('settled',9,1799062801.9773,'sha256:06425598af450a475b59b41d0dd9173952e704a6d9c15fbcfafd1e6ffa6f1cb7','{"type": "call_closed", "call": "0NfCXbjqs", "outcome": "invalid", "reason": "The arguments are not complete, valid JSON: Expecting '','' delimiter: line 1 column 24 (char 23). Correct the call and try again."}');
INSERT INTO "events" VALUES('settled',10,1799062801.9776,'sha256:65c4fe41b5b8177c3e220843cd8b9fa9922ff7b5a96faa201f0b0dfbd1ebd3b4','{"type": "call_prepared", "call": "CV2BXpqRk", "tool": "sha256:3b03e282d9807d21a24661bfc3f8b980773d97887e7395957497289d5e99f197", "given": {"to": "di", "amount": 10}, "arguments": {"to": "di", "amount": 10.0, "dry_run": false}, "digest": "sha256:be32c5b8a10d91dfb91b59a6f6c53109507d6c0b4360f50b64e165da53933d96"}');
INSERT INTO "events" VALUES('settled',11,1799062801.9971,'sha256:1f0445feb18f095f9b9c8aab18deabd21905c227960369b5f86c14fd2e117222','{"type": "call_prepared", "call": "XNaYxnnRv", "tool": "sha256:3b03e282d9807d21a24661bfc3f8b980773d97887e7395957497289d5e99f197", "given": {"to": "ann", "amount": 7, "dry_run": false}, "arguments": {"to": "ann", "amount": 7.0, "dry_run": false}, "digest": "sha256:7fe9c7f57d1bbc195c3a240da177fe649d045955e64dc8d72505592ed2d5cdc2", "edited_by": "ann"}');
INSERT INTO "events" VALUES('settled',12,1799062802.0087,'sha256:233abfabfc77deea1e9f42ec3e50e9d89961be6b82dcaf96244a3c1a36ab7683','{"type": "call_decided", "call": "XveGR3ZNv", "decision": "rejected", "digest": "sha256:9a61d17b6f1389cc75d652877cbe4fd17d7d11c0e09bdcd9795028ed2f88e2dd", "by": "ann", "text": "Too much."}');
INSERT INTO "events" VALUES('settled',13,1799062802.0281,'sha256:11c8f194b6b7feb823cad014f8307befee33a1bc6fbeba4a0673bddddf101975','{"type": "call_decided", "call": "PfFH7JLgz", "decision": "answered", "digest": "sha256:6848d5e4300085b937b5ee5e3298e5b3623c32bde00a1663a435ca1f3f5a87db", "by": "ann", "text": "Paid in cash."}');
INSERT INTO "events" VALUES('settled',14,1799062802.0405,'sha256:7fe9c29fb24907d5fe49599ccaed0af202046e08981021397fbb87886406b0a1','{"type": "call_decided", "call": "XNaYxnnRv", "decision": "approved", "digest": "sha256:7fe9c7f57d1bbc195c3a240da177fe649d045955e64dc8d72505592ed2d5cdc2", "by": "ann"}');
INSERT INTO "events" VALUES('settled',15,1799062802.041,'sha256:b0f59a21c88616d04045ab3e74bddd1b942c509b81f9dab16727098517be7d4a','{"type": "call_started", "call": "XNaYxnnRv", "digest": "sha256:7fe9c7f57d1bbc195c3a240da177fe649d045955e64dc8d72505592ed2d5cdc2", "owner": "1L6brRrHQyNf"}');
INSERT INTO "events" VALUES('settled',16,1799062802.0646,'sha256:a14403dded68eed98c52a2e8a646b9f1e60045320d000c022e910492a05e221a','{"type": "call_finished", "call": "XNaYxnnRv", "ok": true, "text": "Paid 7.0 to ann."}');
INSERT INTO "events" VALUES('settled',17,1799062802.0848,'sha256:a0431abff28990e1a3ec65ecc494f8bf30038bb5754e980fb7a8bfd2e0a7b78c','{"type": "call_decided", "call": "CV2BXpqRk", "decision": "approved", "digest": "sha256:be32c5b8a10d91dfb91b59a6f6c53109507d6c0b4360f50b64e165da53933d96", "by": "ann"}');
INSERT INTO "events" VALUES('settled',18,1799062802.0849,'sha256:aa7e474dc324618594ca4b8d61ebf0f63ace79b3bcff76d3f3ef525cd7d60bc1','{"type": "allowance_changed", "tool": "sha256:3b03e282d9807d21a24661bfc3f8b980773d97887e7395957497289d5e99f197", "granted": true, "by": "ann"}');
INSERT INTO "events" VALUES('settled',19,1799062802.085,'sha256:ee5f765ad7a9ed6e07d568d7bbf7e2bd56b5ff88c1e9a26af524f6eac9871e6d','{"type": "call_started", "call": "CV2BXpqRk", "digest": "sha256:be32c5b8a10d91dfb91b59a6f6c53109507d6c0b4360f50b64e165da53933d96", "owner": "1L6brRrHQyNf"}');
INSERT INTO "events" VALUES('settled',20,1799062802.0977,'sha256:6512655ec3c97b53a2cbb680e42ddca29c918b6c3d5e2532fb7e23203e5e2992','{"type": "call_closed", "call": "CV2BXpqRk", "outcome": "cancelled", "reason": "The person cancelled it.", "by": "ann"}');
INSERT INTO "events" VALUES('settled',21,1799062802.0983,'sha256:980cde92b761789ef5bcb80d27a6ce7af4c30cf44baeac5bd9263671c5f64a81','{"type": "model_requested", "model": "stand-in", "tool_choice": "auto", "size": 1631, "digest": "sha256:b582be73dc4e3434943f5fda54c2fac54c93a9e121f684a3acf0044d70a97666", "owner": "1L6brRrHQyNf"}');
INSERT INTO "events" VALUES('settled',22,1799062802.1113,'sha256:21a3446a21b4a81dfce64cf1f11ad4ff8a32a5ce31ad739f4244b39f434727a9','{"type": "model_failed", "cause": "error", "message": "The provider refused the API key. Check the key on the Models page or in .env. It said: No."}');
INSERT INTO "events" VALUES('settled',23,1799062802.1201,'sha256:6ca42ce6ddd4b3d1ba06dff06db11d6944d1d5cb7ef8717e805433d6a305a303','{"type": "call_finished", "call": "CV2BXpqRk", "ok": true, "text": "Paid 10.0 to di.", "late": true}');
INSERT INTO "events" VALUES('settled',24,1799062802.1282,'sha256:9b6369615b60c7cd5063ba761e5c2bb79b18a8dac229412d200751e31cdf5923','{"type": "resumed", "by": "ann"}');
INSERT INTO "events" VALUES('settled',25,1799062802.1287,'sha256:4f190320618d107af39129511850b7be68b182841decfe14f8cda33573e1490c','{"type": "model_requested", "model": "stand-in", "tool_choice": "auto", "size": 1631, "digest": "sha256:b582be73dc4e3434943f5fda54c2fac54c93a9e121f684a3acf0044d70a97666", "owner": "1L6brRrHQyNf"}');
INSERT INTO "events" VALUES('settled',26,1799062802.1519,'sha256:6e6a8243655b160fd9d85ba2b629957d1e8ada054e8dcd88a5a18583f729def0','{"type": "model_replied", "text": "Result: The person edited the arguments from {\"to\": \"ann\", \"amount\": 10.0, \"dry_run\": false} to {\"to\": \"ann\", \"amount\": 7.0, \"dry_run\": false}.\nPaid 7.0 to ann. | Rejected by the person. Their reason: Too much.\nThe tool did not run, so there is no result. Do not call it again unchanged. | The tool did not run. A person answered in its place: Paid in cash. | Invalid: The arguments are not complete, valid JSON: Expecting '','' delimiter: line 1 column 24 (char 23). Correct the call and try again. The tool did not run, so there is no result. | Cancelled: The person cancelled it. It had started, so it may or may not have taken effect. Do not assume either.", "finish": "stop", "usage": {"input": 100, "output": 10}, "sent": {"model": "stand-in", "tool_choice": "auto", "stream_options": {"include_usage": true}}}');
INSERT INTO "events" VALUES('settled',27,1799062802.1687,'sha256:a2ce53ab5fb88850d8b9ab6381c7f925ad9281b062b17d0db329070ee7834d75','{"type": "person_proposed", "call": {"id": "UYiZsRfro", "name": "ping", "arguments": "{}"}, "tool": {"name": "ping", "description": "Take no parameters.", "parameters": {"properties": {}, "type": "object"}, "source": "pay_tools.py", "revision": "7e0062c2f8230dde", "injected": [{"argument": "call"}]}, "by": "ann"}');
INSERT INTO "events" VALUES('settled',28,1799062802.1702,'sha256:4b0e7a3a5ae5c0709d6e4c8362d2b27b4088e520a9055444ecd90d42f2ba9180','{"type": "call_prepared", "call": "UYiZsRfro", "tool": "sha256:e65e5b89d3aa31f286e490b31ce9670aa08c58ad952e135e7532b7a5b744fdd6", "given": {}, "arguments": {}, "digest": "sha256:c7cad93ecf5bbbb259166e3edd4c41de2230ea3593dc23fb1ae038aa60a9f14f"}');
INSERT INTO "events" VALUES('settled',29,1799062802.184,'sha256:a66c6094f4fa4aea7abe71687c93080fd7d69795549b1bd9c2f332c3412b2d2a','{"type": "call_closed", "call": "UYiZsRfro", "outcome": "cancelled", "reason": "The person stopped the turn.", "by": "ann"}');
INSERT INTO "events" VALUES('settled',30,1799062802.1842,'sha256:5a511e6b33712bf9777fba6d802f74d688819b95135a2aceee34e6fcac0b81d1','{"type": "turn_ended", "reason": "stopped"}');
INSERT INTO "events" VALUES('settled',31,1799062802.1883,'sha256:c2b8a67d726c754d6c466bcb1c314bc25d81165f9d79a70bc4017c3e1f416dc2','{"type": "renamed", "title": "Settling up in 北京"}');
INSERT INTO "events" VALUES('pending',1,1799062802.2002,'sha256:c21c635d7e99de820200176bfb2e28a4e9aaf7a59f0b8cabe9b34a1f90b9f511','{"type": "configured", "settings": {"tools": ["pay"]}, "by": "ann"}');
INSERT INTO "events" VALUES('pending',2,1799062802.2003,'sha256:faf22083af7a6bbe9ee5bd0379790b731fdd936cd883a6846ad19c77358e3e26','{"type": "message_sent", "text": "Go ahead.", "by": "ann"}');
INSERT INTO "events" VALUES('pending',3,1799062802.2003,'sha256:05866609e5c640825c9631af22d0854b6513c29e54c442e7ff03966c9d463a22','{"type": "tools_bound", "digests": ["sha256:3b03e282d9807d21a24661bfc3f8b980773d97887e7395957497289d5e99f197"], "definitions": [{"name": "pay", "description": "Pay someone.", "parameters": {"properties": {"to": {"type": "string"}, "amount": {"type": "number"}, "dry_run": {"default": false, "type": "boolean"}}, "required": ["to", "amount"], "type": "object"}, "source": "pay_tools.py", "revision": "7e0062c2f8230dde", "injected": [{"argument": "call"}]}]}');
INSERT INTO "events" VALUES('pending',4,1799062802.2006,'sha256:cbd9cefc91697e17d12d8e0cb49b38af9246fb3456c147bb198c7fe2f419017c','{"type": "model_requested", "model": "stand-in", "tool_choice": "auto", "size": 42, "digest": "sha256:54863eb8b134d9f6232e1821c112589c79e861af09dfe9365e390fffb879af3b", "owner": "1L6brRrHQyNf"}');
INSERT INTO "events" VALUES('pending',5,1799062802.2211,'sha256:1c657565b851ed85b979df287ac254d7b2c1b8536729cb8b1e15edc0ecb88ac8','{"type": "model_replied", "calls": [{"id": "sPctBR1HM", "name": "pay", "arguments": "{\"to\": \"ann\", \"amount\": 10}", "provider_id": "call_1"}], "finish": "tool_calls", "usage": {"input": 100, "output": 10}, "sent": {"model": "stand-in", "tool_choice": "auto", "stream_options": {"include_usage": true}}}');
INSERT INTO "events" VALUES('pending',6,1799062802.2217,'sha256:f2ef151f600290e744c01e2ab559b83c39530dc9d1de55087017dd454d21968d','{"type": "call_prepared", "call": "sPctBR1HM", "tool": "sha256:3b03e282d9807d21a24661bfc3f8b980773d97887e7395957497289d5e99f197", "given": {"to": "ann", "amount": 10}, "arguments": {"to": "ann", "amount": 10.0, "dry_run": false}, "digest": "sha256:4c19d50b9dd0665e41ac03e1365fc760d9d90d98c0aecb472e945b6940c188a3"}');
CREATE TABLE passages (
	conversation VARCHAR(64) NOT NULL, 
	seq INTEGER NOT NULL, 
	text TEXT NOT NULL, 
	PRIMARY KEY (conversation, seq)
);
INSERT INTO "passages" VALUES('settled',2,'go ahead.');
INSERT INTO "passages" VALUES('settled',26,'result: the person edited the arguments from {"to": "ann", "amount": 10.0, "dry_run": false} to {"to": "ann", "amount": 7.0, "dry_run": false}.
paid 7.0 to ann. | rejected by the person. their reason: too much.
the tool did not run, so there is no result. do not call it again unchanged. | the tool did not run. a person answered in its place: paid in cash. | invalid: the arguments are not complete, valid json: expecting '','' delimiter: line 1 column 24 (char 23). correct the call and try again. the tool did not run, so there is no result. | cancelled: the person cancelled it. it had started, so it may or may not have taken effect. do not assume either.');
INSERT INTO "passages" VALUES('settled',27,'try ping');
INSERT INTO "passages" VALUES('settled',31,'settling up in 北京');
INSERT INTO "passages" VALUES('pending',2,'go ahead.');
CREATE TABLE shares (
	conversation VARCHAR(64) NOT NULL, 
	person TEXT NOT NULL, 
	PRIMARY KEY (conversation, person)
);
CREATE TABLE waiting (
	conversation VARCHAR(64) NOT NULL, 
	call VARCHAR(16) NOT NULL, 
	since DOUBLE NOT NULL, 
	deadline DOUBLE, 
	PRIMARY KEY (conversation, call)
);
INSERT INTO "waiting" VALUES('pending','sPctBR1HM',1799062802.2217,NULL);
CREATE INDEX ix_conversations_updated_at ON conversations (updated_at);
CREATE INDEX ix_conversations_family ON conversations (family);
CREATE INDEX ix_conversations_phase ON conversations (phase);
CREATE INDEX ix_waiting_since ON waiting (since);
CREATE INDEX ix_waiting_deadline ON waiting (deadline);
COMMIT;
