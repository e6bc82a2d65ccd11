package io.afterimage.test;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.afterimage.jdbc.support.PublicApi;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class PublicApiTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .importUrl(RecordedChanges.class.getProtectionDomain().getCodeSource().getLocation());

  @Test
  void theSignaturesAreThoseOfTheList() throws IOException {
    PublicApi.assertMatchesList(CLASSES);
  }

  @Test
  void theModuleUsesOnlyTheLibrarysPublicApi() {
    assertThat(CLASSES.stream().flatMap(type -> type.getDirectDependenciesFromSelf().stream()))
        .map(dependency -> dependency.getTargetClass())
        .map(JavaClass::getName)
        .filteredOn(name -> name.startsWith("io.afterimage."))
        .isNotEmpty()
        .noneMatch(name -> name.contains(".internal."));
  }
}
