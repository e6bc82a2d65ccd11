package io.afterimage.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Types;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SecretNamesTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "pass",
        "pass_crypt",
        "user_pass",
        "cryptedPass",
        "passhash",
        "SESSION_ID",
        "sessionid",
        "session_key",
        "session_data",
        "ATTRIBUTE_BYTES",
        "reset_key",
        "user_activation_key",
        "verification_code",
        "authorization_code_value",
        "backup_codes",
        "remember_digest"
      })
  void aSecretOfACommonFramework(String column) {
    assertThat(SecretNames.looksSecret(column, Types.VARCHAR)).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"passenger", "bypass", "pass_type", "session_name", "postal_code", "crypto_asset"})
  void otherText(String column) {
    assertThat(SecretNames.looksSecret(column, Types.VARCHAR)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {"session_id", "pass"})
  void aNumberUnderAnAmbiguousName(String column) {
    assertThat(SecretNames.looksSecret(column, Types.BIGINT)).isFalse();
  }
}
