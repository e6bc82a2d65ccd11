-- Format 1, as StoredFormatTest describes it. Do not edit.
SET sql_mode = 'STRICT_ALL_TABLES';
CREATE SEQUENCE `audit_log_id_seq` start with 1 minvalue 1 maxvalue 9223372036854775806 increment by 1 cache 1000 nocycle ENGINE=InnoDB;
DO SETVAL(`audit_log_id_seq`, 1001, 0);
CREATE SEQUENCE `audit_log_mute_seq` start with 1 minvalue 1 maxvalue 9223372036854775806 increment by 1 cache 1000 nocycle ENGINE=InnoDB;
DO SETVAL(`audit_log_mute_seq`, 1001, 0);
CREATE SEQUENCE `audit_log_tx_seq` start with 1 minvalue 1 maxvalue 9223372036854775806 increment by 1 cache 1000 nocycle ENGINE=InnoDB;
DO SETVAL(`audit_log_tx_seq`, 1001, 0);
CREATE TABLE `audit_log` (
  `id` bigint(20) NOT NULL DEFAULT nextval(`afterimage_format_1`.`audit_log_id_seq`),
  `tx_id` bigint(20) NOT NULL,
  `tx_name` longtext DEFAULT NULL,
  `statement_id` bigint(20) NOT NULL,
  `changed_at` datetime(6) NOT NULL COMMENT 'UTC',
  `table_schema` varchar(64) NOT NULL,
  `table_name` varchar(64) NOT NULL,
  `row_key` longtext NOT NULL,
  `old_row_key` longtext DEFAULT NULL,
  `operation` varchar(16) NOT NULL,
  `old_row` longtext DEFAULT NULL,
  `new_row` longtext DEFAULT NULL,
  `masked_columns` longtext DEFAULT NULL,
  `app_user` longtext DEFAULT NULL,
  `db_user` varchar(128) NOT NULL,
  `tags` longtext DEFAULT NULL,
  `shape_id` bigint(20) NOT NULL,
  `job_run_id` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`id`),
  KEY `row_idx` (`row_key`(191),`table_name`),
  KEY `old_row_idx` (`old_row_key`(191)),
  KEY `tx_idx` (`tx_id`),
  KEY `time_idx` (`changed_at`),
  KEY `job_idx` (`job_run_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `audit_log` VALUES (2,1,NULL,1,'2026-12-31 11:10:54.397086','afterimage_format_1','book','[1]',NULL,'SNAPSHOT',NULL,'{\"id\":1,\"title\":\"Dune\",\"price\":12.50,\"published\":\"1965-08-01\"}',NULL,NULL,'root',NULL,587721567178069359,NULL);
INSERT INTO `audit_log` VALUES (4,2,'stock',1387360204213203189,'2026-12-31 11:10:54.456705','afterimage_format_1','book','[2]',NULL,'INSERT',NULL,'{\"id\":2,\"title\":\"Emma\",\"price\":null,\"published\":null}',NULL,'alice','root','{\"ticket\":\"T-17\"}',587721567178069359,3772179712638507807);
INSERT INTO `audit_log` VALUES (5,3,'stock',1387360204213203190,'2026-12-31 11:10:54.489992','afterimage_format_1','book','[1]',NULL,'UPDATE','{\"id\":1,\"title\":\"Dune\",\"price\":12.50,\"published\":\"1965-08-01\"}','{\"id\":1,\"title\":\"Dune\",\"price\":10.00,\"published\":\"1965-08-01\"}',NULL,'alice','root','{\"ticket\":\"T-17\"}',587721567178069359,NULL);
INSERT INTO `audit_log` VALUES (6,4,'stock',1387360204213203191,'2026-12-31 11:10:54.501301','afterimage_format_1','book','[3]','[2]','UPDATE','{\"id\":2,\"title\":\"Emma\",\"price\":null,\"published\":null}','{\"id\":3,\"title\":\"Emma\",\"price\":null,\"published\":null}',NULL,'alice','root','{\"ticket\":\"T-17\"}',587721567178069359,NULL);
INSERT INTO `audit_log` VALUES (7,5,'stock',1387360204213203192,'2026-12-31 11:10:54.509594','afterimage_format_1','book','[3]',NULL,'DELETE','{\"id\":3,\"title\":\"Emma\",\"price\":null,\"published\":null}',NULL,NULL,'alice','root','{\"ticket\":\"T-17\"}',587721567178069359,NULL);
INSERT INTO `audit_log` VALUES (8,6,'stock',783391351068644376,'2026-12-31 11:10:54.516387','afterimage_format_1','customer','[7]',NULL,'INSERT',NULL,'{\"id\":7,\"name\":\"Ann\"}','{\"card\":true}','alice','root','{\"ticket\":\"T-17\"}',581723754716360100,NULL);
CREATE TRIGGER `afterimage_format_1`.`audit_log_feed_7f6bb4bff2613450` AFTER INSERT ON `afterimage_format_1`.`audit_log` FOR EACH ROW
BEGIN
  IF NEW.operation IN ('DELETE')
      AND ((NEW.table_name REGEXP '^[bB][oO][oO][kK]$')) THEN
    INSERT INTO `afterimage_format_1`.`audit_log_queue` (entry_id, subscription, part, lane, old_lane, priority, enqueued_at) VALUES (NEW.id, 'warehouse', 0, CAST(CONV(LEFT(MD5(CONCAT(NEW.table_schema, '.', NEW.table_name, NEW.row_key)), 15), 16, 10) AS SIGNED), CASE WHEN NEW.old_row_key IS NOT NULL THEN CAST(CONV(LEFT(MD5(CONCAT(NEW.table_schema, '.', NEW.table_name, NEW.old_row_key)), 15), 16, 10) AS SIGNED) END, 0, NEW.changed_at);
    IF NEW.old_row_key IS NOT NULL THEN INSERT INTO `afterimage_format_1`.`audit_log_queue` (entry_id, subscription, part, lane, old_lane, priority, enqueued_at) VALUES (NEW.id, 'warehouse', 1, CAST(CONV(LEFT(MD5(CONCAT(NEW.table_schema, '.', NEW.table_name, NEW.old_row_key)), 15), 16, 10) AS SIGNED), CASE WHEN NEW.old_row_key IS NOT NULL THEN CAST(CONV(LEFT(MD5(CONCAT(NEW.table_schema, '.', NEW.table_name, NEW.old_row_key)), 15), 16, 10) AS SIGNED) END, 0, NEW.changed_at); END IF;
  END IF;
END;
CREATE TRIGGER `afterimage_format_1`.`audit_log_feed_b865398b63562396` AFTER INSERT ON `afterimage_format_1`.`audit_log` FOR EACH ROW
BEGIN
IF NEW.table_name = 'book' AND NEW.table_schema = 'afterimage_format_1' THEN BEGIN
  DECLARE side VARCHAR(3) DEFAULT CASE NEW.operation WHEN 'UPDATE' THEN 'OLD' WHEN 'DELETE' THEN 'OLD' WHEN 'INSERT' THEN 'NEW' END;
  WHILE side IS NOT NULL DO BEGIN
    DECLARE image LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin DEFAULT IF(side = 'OLD', NEW.old_row, NEW.new_row);
    DECLARE raw, overflow LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
    DECLARE v0 int(11); DECLARE fits0 BOOLEAN DEFAULT FALSE;
    DECLARE v1 decimal(6,2); DECLARE fits1 BOOLEAN DEFAULT FALSE;
    DECLARE v2 date; DECLARE fits2 BOOLEAN DEFAULT FALSE;
    DECLARE v3 varchar(40) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin; DECLARE fits3 BOOLEAN DEFAULT FALSE;
    BEGIN
      DECLARE CONTINUE HANDLER FOR SQLEXCEPTION, SQLWARNING BEGIN END;
      SET raw = JSON_EXTRACT(image, '$."id"'); IF raw = 'null' THEN SET fits0 = TRUE; ELSE SET v0 = CAST(raw AS DECIMAL(20)); SET fits0 = (NOT ((CONVERT(raw USING binary) <=> CONVERT(CONCAT(v0 + 0) USING binary)) = 0) AND raw IS NOT NULL OR TRIM(TRAILING '0' FROM CONCAT(raw, IF(LOCATE('.', raw), '', '.'))) = TRIM(TRAILING '0' FROM CONCAT(CONCAT(v0 + 0), IF(LOCATE('.', CONCAT(v0 + 0)), '', '.')))) IS TRUE; END IF;
      SET raw = JSON_EXTRACT(image, '$."price"'); IF raw = 'null' THEN SET fits1 = TRUE; ELSE SET v1 = JSON_UNQUOTE(raw); SET fits1 = (NOT ((CONVERT(raw USING binary) <=> CONVERT(CONCAT(v1 + 0) USING binary)) = 0) AND raw IS NOT NULL OR TRIM(TRAILING '0' FROM CONCAT(raw, IF(LOCATE('.', raw), '', '.'))) = TRIM(TRAILING '0' FROM CONCAT(CONCAT(v1 + 0), IF(LOCATE('.', CONCAT(v1 + 0)), '', '.')))) IS TRUE; END IF;
      SET raw = JSON_EXTRACT(image, '$."published"'); IF raw = 'null' THEN SET fits2 = TRUE; ELSE SET v2 = JSON_UNQUOTE(raw); SET fits2 = (NOT ((CONVERT(raw USING binary) <=> CONVERT(CONCAT('"', v2, '"') USING binary)) = 0) AND raw IS NOT NULL) IS TRUE; END IF;
      SET raw = JSON_EXTRACT(image, '$."title"'); IF raw = 'null' THEN SET fits3 = TRUE; ELSE SET v3 = JSON_UNQUOTE(raw); SET fits3 = (NOT ((CONVERT(raw USING binary) <=> CONVERT(JSON_QUOTE(CONVERT(v3 USING utf8mb4)) USING binary)) = 0) AND raw IS NOT NULL) IS TRUE; END IF;
    END;
    IF (JSON_LENGTH(image) = 0 + fits0 + fits1 + fits2 + fits3) IS NOT TRUE THEN SET overflow = IFNULL(JSON_COMPACT(JSON_REMOVE(image, '$.""', IF(fits0, '$."id"', '$.""'), IF(fits1, '$."price"', '$.""'), IF(fits2, '$."published"', '$.""'), IF(fits3, '$."title"', '$.""'))), image); END IF;
    SET STATEMENT time_zone = '+00:00' FOR INSERT INTO `afterimage_format_1`.`book_changes` (`entry_id$`, `operation$`, `value_type$`, `overflow$`, `app_user$`, `changed_at$`, `tx_id$`, `id`, `price`, `published`, `title`) VALUES (NEW.id, NEW.operation, side, overflow, NEW.app_user, NEW.changed_at, NEW.tx_id, IF(fits0, v0, NULL), IF(fits1, v1, NULL), IF(fits2, v2, NULL), IF(fits3, v3, NULL));
    SET side = IF(side = 'OLD' AND NEW.operation = 'UPDATE' AND TRUE, 'NEW', NULL);
  END; END WHILE;
END; END IF;
END;
CREATE TABLE `audit_log_event` (
  `id` bigint(20) NOT NULL DEFAULT nextval(`afterimage_format_1`.`audit_log_id_seq`),
  `occurred_at` datetime(6) NOT NULL DEFAULT utc_timestamp(6) COMMENT 'UTC',
  `kind` varchar(32) NOT NULL,
  `table_schema` varchar(64) DEFAULT NULL,
  `table_name` varchar(64) DEFAULT NULL,
  `detail` longtext NOT NULL,
  `app_user` longtext DEFAULT NULL,
  `db_user` varchar(128) NOT NULL DEFAULT left(user(),char_length(user()) - char_length(substring_index(user(),'@',-1)) - 1),
  `tx_name` longtext DEFAULT NULL,
  `tags` longtext DEFAULT NULL,
  `pause_id` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `audit_log_event` VALUES (1,'2026-12-31 11:10:54.309490','CONFIGURATION',NULL,NULL,'{\"tables\":{\"afterimage_format_1.book\":{\"capture\":\"PROXY\",\"shape\":587721567178069359},\"afterimage_format_1.customer\":{\"capture\":\"TRIGGER\",\"shape\":581723754716360100}},\"trial\":false}',NULL,'root',NULL,NULL,NULL);
INSERT INTO `audit_log_event` VALUES (3,'2026-12-31 11:10:54.403600','BASELINE','afterimage_format_1','book','{\"began\":\"2026-12-31T11:10:54.387678Z\",\"rows\":1}',NULL,'root',NULL,NULL,NULL);
CREATE TABLE `audit_log_feed` (
  `feed_id` varchar(64) NOT NULL,
  `kind` varchar(64) NOT NULL,
  `table_schema` longtext DEFAULT NULL,
  `table_name` longtext DEFAULT NULL,
  `definition` longtext NOT NULL,
  PRIMARY KEY (`feed_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `audit_log_feed` VALUES ('7f6bb4bff2613450','SUBSCRIPTION',NULL,NULL,'{\"name\":\"warehouse\",\"by\":\"row\",\"tables\":[{\"in\":\"^\",\"name\":\"^[bB][oO][oO][kK]$\"}],\"operations\":[\"DELETE\"],\"columns\":[],\"whenChanged\":[],\"images\":\"BOTH\",\"priorities\":[],\"maxRetries\":5,\"retryDelayMs\":1000,\"maxRetryDelayMs\":300000,\"leaseMs\":20000}');
INSERT INTO `audit_log_feed` VALUES ('b865398b63562396','CHANGE_TABLE','afterimage_format_1','book','{\"columns\":{\"id\":\"int(11)\",\"price\":\"decimal(6,2)\",\"published\":\"date\",\"title\":\"varchar(40) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin\"},\"metadata\":[\"APP_USER\",\"CHANGED_AT\",\"TX_ID\"],\"shape\":587721567178069359,\"source\":[\"afterimage_format_1\",\"book\"],\"table\":[\"afterimage_format_1\",\"book_changes\"],\"values\":\"BOTH\",\"wanted\":[]}');
CREATE TABLE `audit_log_format` (
  `version` int(11) NOT NULL,
  PRIMARY KEY (`version`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `audit_log_format` VALUES (1);
CREATE TABLE `audit_log_job` (
  `id` bigint(20) NOT NULL,
  `name` longtext NOT NULL,
  `parent_id` bigint(20) DEFAULT NULL,
  `app_user` longtext DEFAULT NULL,
  `started_at` datetime(6) NOT NULL,
  `ended_at` datetime(6) DEFAULT NULL,
  `elapsed_ms` bigint(20) NOT NULL,
  `status` varchar(64) NOT NULL,
  `rows_inserted` bigint(20) DEFAULT NULL,
  `rows_updated` bigint(20) DEFAULT NULL,
  `rows_deleted` bigint(20) DEFAULT NULL,
  `rows_merged` bigint(20) DEFAULT NULL,
  `error` longtext DEFAULT NULL,
  `seen_at` datetime(6) NOT NULL,
  `alive_until` datetime(6) NOT NULL,
  `db_session` bigint(20) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `audit_log_job` VALUES (3772179712638507807,'load',NULL,'alice','2026-12-31 11:10:54.406444','2026-12-31 11:10:54.465608',59,'SUCCEEDED',1,0,0,0,NULL,'2026-12-31 11:10:54.466216','2026-12-31 11:11:09.466216',1628);
CREATE TABLE `audit_log_queue` (
  `entry_id` bigint(20) NOT NULL,
  `subscription` varchar(64) NOT NULL,
  `part` smallint(6) NOT NULL,
  `lane` bigint(20) NOT NULL,
  `old_lane` bigint(20) DEFAULT NULL,
  `priority` int(11) NOT NULL,
  `enqueued_at` datetime(6) NOT NULL,
  `state` varchar(64) NOT NULL DEFAULT 'READY',
  `attempts` int(11) NOT NULL DEFAULT 0,
  `claim` bigint(20) DEFAULT NULL,
  `held_until` datetime(6) DEFAULT NULL,
  `error` longtext DEFAULT NULL,
  `snapshot_of` longtext DEFAULT NULL,
  `snapshot_key` longtext DEFAULT NULL,
  `snapshot_row` longtext DEFAULT NULL,
  PRIMARY KEY (`entry_id`,`subscription`,`part`),
  KEY `audit_log_queue_order` (`subscription`,`priority` DESC,`entry_id`),
  KEY `audit_log_queue_lane` (`subscription`,`lane`,`entry_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `audit_log_queue` VALUES (7,'warehouse',0,461202126702818691,NULL,0,'2026-12-31 11:10:54.509594','READY',0,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE `audit_log_seal` (
  `seal_number` bigint(20) NOT NULL,
  `sealed_at` datetime(6) NOT NULL,
  `first_id` bigint(20) DEFAULT NULL,
  `last_id` bigint(20) DEFAULT NULL,
  `note` longtext NOT NULL,
  `members` longtext NOT NULL,
  `salts` longtext NOT NULL,
  `previous_hash` varchar(64) NOT NULL,
  `hash` varchar(64) NOT NULL,
  `proof` longtext NOT NULL,
  PRIMARY KEY (`seal_number`),
  KEY `audit_log_seal_ids` (`last_id`,`first_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `audit_log_seal` VALUES (0,'2026-12-31 11:10:54.000000',NULL,NULL,'-','-','-','-','-','-');
INSERT INTO `audit_log_seal` VALUES (1,'2026-12-31 11:10:54.527780',1,8,'{\"kind\":\"SEAL\",\"origin\":8,\"removed\":[],\"settled\":8}','[1:FQXvgu9SYJoXcyytoggN56Cg3f5HGGIX,2:bl8+1sNdXGdldl1oYGdPv5gGKmWCyaEw,3:lBXcYKzwPzL2rv9sSYn9RHJc7YDTFUYh,4:0HRwxsLJeBA4JbgU5jewDUSZKgnaXA29,5:NchrApz9Z+KoG1lu+zC4a7bXg40Uch7N,6:CDB0hvLabatymUuVIgR2YkzNHq3CWSDC,7:p9MlKXK7g2HIZey0vLS0cVOGMVEIzRqJ,8:42ru9jkNNJmjWio4NePWO/xbbpyw5R/j]','[B9Y+6Dn84STnJajDjjpr+jG0STIi19EP2Iv/JWyw7sdUXRiSb6YghJBtiRdl02Wlb1lkjmJ3PV7VcyC1pOISFxHCw2bhCllLp9zs0U9NVNB6XgkhGFBdUjGoyyq1bnr0]','none','19109df7bfcd44086af2fca98befc93982d8237baa488d626772451fe69fdac2','8c0257b4e7bf0aea99320a3a7a71bb70b47b26eba8fdde517eefbc05ab3712d3');
CREATE TABLE `audit_log_shape` (
  `shape_id` bigint(20) NOT NULL,
  `recorded_at` datetime(6) NOT NULL DEFAULT utc_timestamp(6) COMMENT 'UTC',
  `table_schema` varchar(64) NOT NULL,
  `table_name` varchar(64) NOT NULL,
  `definition` longtext NOT NULL,
  KEY `shape_idx` (`shape_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `audit_log_shape` VALUES (587721567178069359,'2026-12-31 11:10:54.091649','afterimage_format_1','book','{\"schema\":\"afterimage_format_1\",\"table\":\"book\",\"columns\":[{\"name\":\"id\",\"type\":\"int(11)\",\"audit\":\"recorded\"},{\"name\":\"title\",\"type\":\"varchar(40) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin\",\"audit\":\"recorded\"},{\"name\":\"price\",\"type\":\"decimal(6,2)\",\"audit\":\"recorded\"},{\"name\":\"published\",\"type\":\"date\",\"audit\":\"recorded\"}],\"key\":[\"id\"],\"operations\":[\"INSERT\",\"UPDATE\",\"DELETE\"],\"skipUnchanged\":false}');
INSERT INTO `audit_log_shape` VALUES (581723754716360100,'2026-12-31 11:10:54.092517','afterimage_format_1','customer','{\"schema\":\"afterimage_format_1\",\"table\":\"customer\",\"columns\":[{\"name\":\"id\",\"type\":\"int(11)\",\"audit\":\"recorded\"},{\"name\":\"name\",\"type\":\"varchar(40) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin\",\"audit\":\"recorded\"},{\"name\":\"card\",\"type\":\"varchar(20) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin\",\"audit\":\"masked\"}],\"key\":[\"id\"],\"operations\":[\"INSERT\",\"UPDATE\",\"DELETE\"],\"skipUnchanged\":false}');
CREATE TABLE `audit_log_subscription` (
  `name` varchar(64) NOT NULL,
  `snapshot_pending` smallint(6) NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `audit_log_subscription` VALUES ('warehouse',0);
CREATE TABLE `book` (
  `id` int(11) NOT NULL,
  `title` varchar(40) DEFAULT NULL,
  `price` decimal(6,2) DEFAULT NULL,
  `published` date DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `book` VALUES (1,'Dune',10.00,'1965-08-01');
CREATE TABLE `book_changes` (
  `entry_id$` bigint(20) DEFAULT NULL,
  `operation$` varchar(16) DEFAULT NULL,
  `value_type$` varchar(3) DEFAULT NULL,
  `overflow$` longtext DEFAULT NULL,
  `app_user$` longtext DEFAULT NULL,
  `changed_at$` datetime(6) DEFAULT NULL,
  `tx_id$` bigint(20) DEFAULT NULL,
  `id` int(11) DEFAULT NULL,
  `title` varchar(40) DEFAULT NULL,
  `price` decimal(6,2) DEFAULT NULL,
  `published` date DEFAULT NULL,
  KEY `entry_idx` (`entry_id$`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `book_changes` VALUES (4,'INSERT','NEW',NULL,'alice','2026-12-31 11:10:54.456705',2,2,'Emma',NULL,NULL);
INSERT INTO `book_changes` VALUES (5,'UPDATE','OLD',NULL,'alice','2026-12-31 11:10:54.489992',3,1,'Dune',12.50,'1965-08-01');
INSERT INTO `book_changes` VALUES (5,'UPDATE','NEW',NULL,'alice','2026-12-31 11:10:54.489992',3,1,'Dune',10.00,'1965-08-01');
INSERT INTO `book_changes` VALUES (6,'UPDATE','OLD',NULL,'alice','2026-12-31 11:10:54.501301',4,2,'Emma',NULL,NULL);
INSERT INTO `book_changes` VALUES (6,'UPDATE','NEW',NULL,'alice','2026-12-31 11:10:54.501301',4,3,'Emma',NULL,NULL);
INSERT INTO `book_changes` VALUES (7,'DELETE','OLD',NULL,'alice','2026-12-31 11:10:54.509594',5,3,'Emma',NULL,NULL);
CREATE TABLE `customer` (
  `id` int(11) NOT NULL,
  `name` varchar(40) DEFAULT NULL,
  `card` varchar(20) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `customer` VALUES (7,'Ann','4111');
CREATE TRIGGER `afterimage_format_1`.`afterimage_729ce6e2f6046112_9c1e447d6a1f268f_insert` AFTER INSERT ON `afterimage_format_1`.`customer` FOR EACH ROW
BEGIN /* for 581723754716360100m c42c4442270c1c30 */
  IF (IFNULL(LOCATE('9c1e447d6a1f268f', @afterimage_729ce6e2f6046112_muted), 0) = 0 OR PREVIOUS VALUE FOR `afterimage_format_1`.`audit_log_mute_seq` IS NULL) THEN IF TRUE THEN
    IF (@afterimage_729ce6e2f6046112_began = UTC_TIMESTAMP(6) AND SYSDATE(6) < @afterimage_729ce6e2f6046112_until) IS NOT TRUE THEN SET @afterimage_729ce6e2f6046112_began = UTC_TIMESTAMP(6), @afterimage_729ce6e2f6046112_until = SYSDATE(6) + INTERVAL 0.01 SECOND, @afterimage_729ce6e2f6046112_now = (SELECT CONCAT_WS(' ', SUM(VARIABLE_VALUE), IF(@@in_transaction, NULL, UTC_TIMESTAMP(6))) FROM information_schema.SESSION_STATUS WHERE (VARIABLE_NAME LIKE 'COM%' AND VARIABLE_NAME NOT LIKE '%TEMPORARY%' AND VARIABLE_NAME REGEXP '^COM_(COMMIT|ROLLBACK|BEGIN|XA_(START|COMMIT|ROLLBACK)|(UN)?LOCK_TABLES|TRUNCATE|FLUSH|RESET|ANALYZE|CHECK|OPTIMIZE|REPAIR|PRELOAD_KEYS|ASSIGN_TO_KEYCACHE|CHANGE_MASTER|(ALTER|CREATE|DROP|RENAME|GRANT|REVOKE|INSTALL|UNINSTALL|BACKUP|START|STOP).*)$') OR (VARIABLE_NAME = 'QUESTIONS' AND @@in_transaction = 0)); IF (@afterimage_729ce6e2f6046112_now <=> @afterimage_729ce6e2f6046112_known) = 0 THEN SET @afterimage_729ce6e2f6046112_tx = NEXT VALUE FOR `afterimage_format_1`.`audit_log_tx_seq`; SET @afterimage_729ce6e2f6046112_known = @afterimage_729ce6e2f6046112_now; END IF; END IF; INSERT INTO `afterimage_format_1`.`audit_log` (app_user, tx_name, tags, job_run_id, statement_id, tx_id, changed_at, db_user, table_schema, table_name, shape_id, operation, row_key, old_row_key, old_row, new_row, masked_columns) VALUES (IF(LENGTH(@afterimage.app_user) > 0, @afterimage.app_user, NULL), IF(LENGTH(@afterimage.tx_name) > 0, @afterimage.tx_name, NULL), IF(LENGTH(@afterimage.tags) > 0, @afterimage.tags, NULL), IF(LENGTH(@afterimage.job_run_id) > 0, @afterimage.job_run_id, NULL), IFNULL(@afterimage_729ce6e2f6046112_statement, CONV(LEFT(SHA1(CONCAT_WS(',', @afterimage_729ce6e2f6046112_tx, UTC_TIMESTAMP(6))), 15), 16, 10)), @afterimage_729ce6e2f6046112_tx, UTC_TIMESTAMP(6), LEFT(USER(), CHAR_LENGTH(USER()) - CHAR_LENGTH(SUBSTRING_INDEX(USER(), '@', -1)) - 1), 'afterimage_format_1', 'customer', 581723754716360100,
      'INSERT',
      IFNULL(CONCAT(_utf8mb4'[' COLLATE utf8mb4_bin, IF(NEW.`id` <=> NULL, 'null', CONCAT(NEW.`id` + 0)), ']'), SPACE(EXP(LENGTH('an image exceeds max_allowed_packet') * 100 + RAND()))),
      NULL,
      NULL,
      IFNULL(CONCAT(_utf8mb4'{' COLLATE utf8mb4_bin, '"id":', IF(NEW.`id` <=> NULL, 'null', CONCAT(NEW.`id` + 0)), ',"name":', IF(NEW.`name` <=> NULL, 'null', JSON_QUOTE(CONVERT(NEW.`name` USING utf8mb4))), '}'), SPACE(EXP(LENGTH('an image exceeds max_allowed_packet') * 100 + RAND()))),
      CONCAT('{"card":', 'true', '}')); END IF; END IF; END;
CREATE TRIGGER `afterimage_format_1`.`afterimage_729ce6e2f6046112_9c1e447d6a1f268f_update` AFTER UPDATE ON `afterimage_format_1`.`customer` FOR EACH ROW
BEGIN /* for 581723754716360100m c42c4442270c1c30 */
  IF (IFNULL(LOCATE('9c1e447d6a1f268f', @afterimage_729ce6e2f6046112_muted), 0) = 0 OR PREVIOUS VALUE FOR `afterimage_format_1`.`audit_log_mute_seq` IS NULL) THEN IF TRUE THEN
    BEGIN DECLARE afterimage_skipped BOOLEAN DEFAULT FALSE;
    IF (NEW.`id` <=> OLD.`id` AND NEW.`name` <=> OLD.`name` AND ((CONVERT(NEW.`name` USING binary) <=> CONVERT(OLD.`name` USING binary)) = 0) = 0 AND NEW.`card` <=> OLD.`card` AND ((CONVERT(NEW.`card` USING binary) <=> CONVERT(OLD.`card` USING binary)) = 0) = 0) = 0 THEN BEGIN DECLARE CONTINUE HANDLER FOR 1146 BEGIN END;
      SELECT COUNT(*) > 0 INTO afterimage_skipped FROM `afterimage_format_1`.`customer` t WHERE t.`id` <=> OLD.`id` AND t.`id` <=> OLD.`id` AND t.`name` <=> OLD.`name` AND ((CONVERT(t.`name` USING binary) <=> CONVERT(OLD.`name` USING binary)) = 0) = 0 AND t.`card` <=> OLD.`card` AND ((CONVERT(t.`card` USING binary) <=> CONVERT(OLD.`card` USING binary)) = 0) = 0 LOCK IN SHARE MODE;
    END; END IF;
    IF afterimage_skipped = 0 THEN IF (@afterimage_729ce6e2f6046112_began = UTC_TIMESTAMP(6) AND SYSDATE(6) < @afterimage_729ce6e2f6046112_until) IS NOT TRUE THEN SET @afterimage_729ce6e2f6046112_began = UTC_TIMESTAMP(6), @afterimage_729ce6e2f6046112_until = SYSDATE(6) + INTERVAL 0.01 SECOND, @afterimage_729ce6e2f6046112_now = (SELECT CONCAT_WS(' ', SUM(VARIABLE_VALUE), IF(@@in_transaction, NULL, UTC_TIMESTAMP(6))) FROM information_schema.SESSION_STATUS WHERE (VARIABLE_NAME LIKE 'COM%' AND VARIABLE_NAME NOT LIKE '%TEMPORARY%' AND VARIABLE_NAME REGEXP '^COM_(COMMIT|ROLLBACK|BEGIN|XA_(START|COMMIT|ROLLBACK)|(UN)?LOCK_TABLES|TRUNCATE|FLUSH|RESET|ANALYZE|CHECK|OPTIMIZE|REPAIR|PRELOAD_KEYS|ASSIGN_TO_KEYCACHE|CHANGE_MASTER|(ALTER|CREATE|DROP|RENAME|GRANT|REVOKE|INSTALL|UNINSTALL|BACKUP|START|STOP).*)$') OR (VARIABLE_NAME = 'QUESTIONS' AND @@in_transaction = 0)); IF (@afterimage_729ce6e2f6046112_now <=> @afterimage_729ce6e2f6046112_known) = 0 THEN SET @afterimage_729ce6e2f6046112_tx = NEXT VALUE FOR `afterimage_format_1`.`audit_log_tx_seq`; SET @afterimage_729ce6e2f6046112_known = @afterimage_729ce6e2f6046112_now; END IF; END IF; INSERT INTO `afterimage_format_1`.`audit_log` (app_user, tx_name, tags, job_run_id, statement_id, tx_id, changed_at, db_user, table_schema, table_name, shape_id, operation, row_key, old_row_key, old_row, new_row, masked_columns) VALUES (IF(LENGTH(@afterimage.app_user) > 0, @afterimage.app_user, NULL), IF(LENGTH(@afterimage.tx_name) > 0, @afterimage.tx_name, NULL), IF(LENGTH(@afterimage.tags) > 0, @afterimage.tags, NULL), IF(LENGTH(@afterimage.job_run_id) > 0, @afterimage.job_run_id, NULL), IFNULL(@afterimage_729ce6e2f6046112_statement, CONV(LEFT(SHA1(CONCAT_WS(',', @afterimage_729ce6e2f6046112_tx, UTC_TIMESTAMP(6))), 15), 16, 10)), @afterimage_729ce6e2f6046112_tx, UTC_TIMESTAMP(6), LEFT(USER(), CHAR_LENGTH(USER()) - CHAR_LENGTH(SUBSTRING_INDEX(USER(), '@', -1)) - 1), 'afterimage_format_1', 'customer', 581723754716360100,
      'UPDATE',
      IFNULL(CONCAT(_utf8mb4'[' COLLATE utf8mb4_bin, IF(NEW.`id` <=> NULL, 'null', CONCAT(NEW.`id` + 0)), ']'), SPACE(EXP(LENGTH('an image exceeds max_allowed_packet') * 100 + RAND()))),
      IF(((CONVERT(IFNULL(CONCAT(_utf8mb4'[' COLLATE utf8mb4_bin, IF(OLD.`id` <=> NULL, 'null', CONCAT(OLD.`id` + 0)), ']'), SPACE(EXP(LENGTH('an image exceeds max_allowed_packet') * 100 + RAND()))) USING binary) <=> CONVERT(IFNULL(CONCAT(_utf8mb4'[' COLLATE utf8mb4_bin, IF(NEW.`id` <=> NULL, 'null', CONCAT(NEW.`id` + 0)), ']'), SPACE(EXP(LENGTH('an image exceeds max_allowed_packet') * 100 + RAND()))) USING binary)) = 0), IFNULL(CONCAT(_utf8mb4'[' COLLATE utf8mb4_bin, IF(OLD.`id` <=> NULL, 'null', CONCAT(OLD.`id` + 0)), ']'), SPACE(EXP(LENGTH('an image exceeds max_allowed_packet') * 100 + RAND()))), NULL),
      IFNULL(CONCAT(_utf8mb4'{' COLLATE utf8mb4_bin, '"id":', IF(OLD.`id` <=> NULL, 'null', CONCAT(OLD.`id` + 0)), ',"name":', IF(OLD.`name` <=> NULL, 'null', JSON_QUOTE(CONVERT(OLD.`name` USING utf8mb4))), '}'), SPACE(EXP(LENGTH('an image exceeds max_allowed_packet') * 100 + RAND()))),
      IFNULL(CONCAT(_utf8mb4'{' COLLATE utf8mb4_bin, '"id":', IF(NEW.`id` <=> NULL, 'null', CONCAT(NEW.`id` + 0)), ',"name":', IF(NEW.`name` <=> NULL, 'null', JSON_QUOTE(CONVERT(NEW.`name` USING utf8mb4))), '}'), SPACE(EXP(LENGTH('an image exceeds max_allowed_packet') * 100 + RAND()))),
      CONCAT('{"card":', IF(((CONVERT(SUBSTRING(CONCAT(IFNULL(SHA2(CONVERT(OLD.`card` USING utf8mb4), 256), SPACE(64))), 1, 64) USING binary) <=> CONVERT(SUBSTRING(CONCAT(IFNULL(SHA2(CONVERT(NEW.`card` USING utf8mb4), 256), SPACE(64))), 1, 64) USING binary)) = 0), 'true', 'false'), '}')); END IF; END; END IF; END IF; END;
CREATE TRIGGER `afterimage_format_1`.`afterimage_729ce6e2f6046112_9c1e447d6a1f268f_delete` AFTER DELETE ON `afterimage_format_1`.`customer` FOR EACH ROW
BEGIN /* for 581723754716360100m c42c4442270c1c30 */
  IF (IFNULL(LOCATE('9c1e447d6a1f268f', @afterimage_729ce6e2f6046112_muted), 0) = 0 OR PREVIOUS VALUE FOR `afterimage_format_1`.`audit_log_mute_seq` IS NULL) THEN IF TRUE THEN
    IF (@afterimage_729ce6e2f6046112_began = UTC_TIMESTAMP(6) AND SYSDATE(6) < @afterimage_729ce6e2f6046112_until) IS NOT TRUE THEN SET @afterimage_729ce6e2f6046112_began = UTC_TIMESTAMP(6), @afterimage_729ce6e2f6046112_until = SYSDATE(6) + INTERVAL 0.01 SECOND, @afterimage_729ce6e2f6046112_now = (SELECT CONCAT_WS(' ', SUM(VARIABLE_VALUE), IF(@@in_transaction, NULL, UTC_TIMESTAMP(6))) FROM information_schema.SESSION_STATUS WHERE (VARIABLE_NAME LIKE 'COM%' AND VARIABLE_NAME NOT LIKE '%TEMPORARY%' AND VARIABLE_NAME REGEXP '^COM_(COMMIT|ROLLBACK|BEGIN|XA_(START|COMMIT|ROLLBACK)|(UN)?LOCK_TABLES|TRUNCATE|FLUSH|RESET|ANALYZE|CHECK|OPTIMIZE|REPAIR|PRELOAD_KEYS|ASSIGN_TO_KEYCACHE|CHANGE_MASTER|(ALTER|CREATE|DROP|RENAME|GRANT|REVOKE|INSTALL|UNINSTALL|BACKUP|START|STOP).*)$') OR (VARIABLE_NAME = 'QUESTIONS' AND @@in_transaction = 0)); IF (@afterimage_729ce6e2f6046112_now <=> @afterimage_729ce6e2f6046112_known) = 0 THEN SET @afterimage_729ce6e2f6046112_tx = NEXT VALUE FOR `afterimage_format_1`.`audit_log_tx_seq`; SET @afterimage_729ce6e2f6046112_known = @afterimage_729ce6e2f6046112_now; END IF; END IF; INSERT INTO `afterimage_format_1`.`audit_log` (app_user, tx_name, tags, job_run_id, statement_id, tx_id, changed_at, db_user, table_schema, table_name, shape_id, operation, row_key, old_row_key, old_row, new_row, masked_columns) VALUES (IF(LENGTH(@afterimage.app_user) > 0, @afterimage.app_user, NULL), IF(LENGTH(@afterimage.tx_name) > 0, @afterimage.tx_name, NULL), IF(LENGTH(@afterimage.tags) > 0, @afterimage.tags, NULL), IF(LENGTH(@afterimage.job_run_id) > 0, @afterimage.job_run_id, NULL), IFNULL(@afterimage_729ce6e2f6046112_statement, CONV(LEFT(SHA1(CONCAT_WS(',', @afterimage_729ce6e2f6046112_tx, UTC_TIMESTAMP(6))), 15), 16, 10)), @afterimage_729ce6e2f6046112_tx, UTC_TIMESTAMP(6), LEFT(USER(), CHAR_LENGTH(USER()) - CHAR_LENGTH(SUBSTRING_INDEX(USER(), '@', -1)) - 1), 'afterimage_format_1', 'customer', 581723754716360100,
      'DELETE',
      IFNULL(CONCAT(_utf8mb4'[' COLLATE utf8mb4_bin, IF(OLD.`id` <=> NULL, 'null', CONCAT(OLD.`id` + 0)), ']'), SPACE(EXP(LENGTH('an image exceeds max_allowed_packet') * 100 + RAND()))),
      NULL,
      IFNULL(CONCAT(_utf8mb4'{' COLLATE utf8mb4_bin, '"id":', IF(OLD.`id` <=> NULL, 'null', CONCAT(OLD.`id` + 0)), ',"name":', IF(OLD.`name` <=> NULL, 'null', JSON_QUOTE(CONVERT(OLD.`name` USING utf8mb4))), '}'), SPACE(EXP(LENGTH('an image exceeds max_allowed_packet') * 100 + RAND()))),
      NULL,
      CONCAT('{"card":', 'true', '}')); END IF; END IF; END;
