package io.afterimage.micronaut;

import io.micronaut.http.HttpRequest;
import io.micronaut.security.authentication.AuthenticationRequest;
import io.micronaut.security.authentication.AuthenticationResponse;
import io.micronaut.security.authentication.provider.HttpRequestAuthenticationProvider;
import jakarta.inject.Singleton;
import org.jspecify.annotations.Nullable;

/** Lets a test log in under any name. */
@Singleton
class AnyPassword<B> implements HttpRequestAuthenticationProvider<B> {
  @Override
  public AuthenticationResponse authenticate(
      @Nullable HttpRequest<B> request, AuthenticationRequest<String, String> login) {
    return AuthenticationResponse.success(login.getIdentity());
  }
}
