/** Audits the DataSources of a Spring Boot application. */
@NullMarked
package io.afterimage.spring;

import org.jspecify.annotations.NullMarked;
