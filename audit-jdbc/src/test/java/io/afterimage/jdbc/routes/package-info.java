/** Every way in which SQL can reach an audited table: each is recorded exactly, or refused. */
package io.afterimage.jdbc.routes;
