! Each procedure has a trap for outlining. A comment says whether a loop leaves, or why it stays.
module sizes
  integer, parameter :: three = 3
  integer :: n = 2, width = 5
end module

subroutine flag_of_a_while_loop
  implicit none
  integer :: a(4), i, passes
  logical :: again
  a = [3, 1, 2, 0]; passes = 0; again = .true.
  do while (again)
    again = .false.
    passes = passes + 1
    do i = 1, 4 ! leaves
      if (a(i) > 0) again = .true.
      a(i) = a(i) - 1
    end do
  end do
  print *, 'flag_of_a_while_loop', passes
end

subroutine number_named_as_an_inner_array
  implicit none
  integer :: x, a(3), i
  x = 4
  do i = 1, 3 ! leaves
    a(i) = x*i
  end do
  print *, 'number_named_as_an_inner_array', first(a)
contains
  integer function first(x)
    integer :: x(:)
    first = x(1)
  end function
end

subroutine bound_of_an_inner_array
  implicit none
  integer :: m, i, total
  m = 6; total = 0
  do i = 1, 3 ! leaves
    call add
  end do
  print *, 'bound_of_an_inner_array', total
contains
  subroutine add
    integer :: work(m)
    work = i
    total = total + sum(work)
  end subroutine
end

subroutine read_beside_the_call
  implicit none
  integer :: k, found
  found = 0
  if (search()) found = k
  print *, 'read_beside_the_call', found
contains
  logical function search()
    do k = 1, 9 ! leaves
      if (k*k > 20) exit
    end do
    search = .true.
  end function
end

subroutine indices_are_no_variables
  integer :: a(5), i, k
  a = [1, 2, 3, 4, 5]
  do i = 1, 5 ! leaves
    if (a(i) < 5) k = i
  end do
  forall (i=1:2) a(i) = 0
  do concurrent(k=1:2) ! leaves
    a(k) = a(k) + 1
  end do
  print *, 'indices_are_no_variables', i, k, a
end

subroutine associated_before
  integer :: last, i
  last = 0
  associate (alias => last)
    do i = 1, 5 ! leaves
      last = i
    end do
    print *, 'associated_before', alias
  end associate
end

subroutine named_as_in_a_library
  use sizes
  c_v = 2.5; int1 = 7; total = 0
  do i = 1, 3 ! leaves
    total = total + c_v*int1
  end do
  print *, 'named_as_in_a_library', total
end

subroutine grown_by_assignment
  integer, allocatable :: a(:), b(:)
  m = 2
  allocate (a(m))
  m = 2*m
  allocate (b(m), source=1)
  do i = 1, 2 ! leaves
    a = b + i
  end do
  print *, 'grown_by_assignment', a
end

subroutine lines_of_another_build
  total = 0; weight = 2
  do i = 1, 3 ! leaves
    last = i
    total = total + last
#ifdef OTHER
    total = total*weight
#endif
  end do
  print *, 'lines_of_another_build', total
#ifdef OTHER
  print *, last
#endif
end

subroutine hides_a_used_name
  use sizes
  implicit none
  call inner(4)
contains
  subroutine inner(n)
    integer :: n, i, total
    total = 0
    do i = 1, n ! leaves
      total = total + width
    end do
    print *, 'hides_a_used_name', total
  end subroutine
end

subroutine hides_a_listed_name
  use sizes, only: n, width
  implicit none
  call inner(n + 1)
contains
  subroutine inner(n)
    integer :: n, i, total
    total = 0
    do i = 1, n ! leaves
      total = total + width
    end do
    print *, 'hides_a_listed_name', total
  end subroutine
end

subroutine data_up_to_a_used_constant
  use sizes
  implicit none
  integer :: a(three), i
  data(a(i), i=1, three)/1, 2, 3/
  do i = 1, three ! leaves
    a(i) = 2*a(i)
  end do
  print *, 'data_up_to_a_used_constant', a
end

subroutine declared_in_a_header
  implicit none
#include "counts.h"
  integer :: i
  do i = 1, most ! leaves
    counts(i) = i
  end do
  print *, 'declared_in_a_header', counts
end

subroutine full_line
do i = 1, 2 ! leaves
k = i + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1000
end do
print *, 'full_line', k
end

subroutine other_implicit_types
  implicit real(8) (a - h, o - z)
  call inner
contains
  subroutine inner
    implicit real(4) (a - h, o - z)
    do i = 1, 3 ! stays: implicit types
      call third(i)
    end do
  end subroutine
  subroutine third(k)
    t = k/3d0
    print *, 'other_implicit_types', t
  end subroutine
end

subroutine saved_for_each_thread
  integer, save :: mine
  !$omp threadprivate(mine)
  total = 0
  !$omp parallel num_threads(2) reduction(+:total) ! stays: threadprivate
  !$omp critical
  mine = mine + 1
  total = total + mine
  !$omp end critical
  !$omp end parallel
  print *, 'saved_for_each_thread', total
end

module explicit
  implicit none
contains
  subroutine sized_by_a_later_argument(picks, x)
    real, intent(in) :: x(:)
    integer, intent(in) :: picks(size(x))
    integer :: i
    do i = 1, size(x) ! leaves
      print *, 'sized_by_a_later_argument', x(picks(i))
    end do
  end subroutine

  subroutine absent_value(k)
    integer, value, optional :: k
    integer :: i
    do i = 1, 2 ! stays: optional
      print *, 'absent_value', present(k)
    end do
  end subroutine
end module

program main
  use explicit
  call flag_of_a_while_loop
  call number_named_as_an_inner_array
  call bound_of_an_inner_array
  call read_beside_the_call
  call indices_are_no_variables
  call associated_before
  call named_as_in_a_library
  call grown_by_assignment
  call lines_of_another_build
  call hides_a_used_name
  call hides_a_listed_name
  call data_up_to_a_used_constant
  call declared_in_a_header
  call full_line
  call other_implicit_types
  call saved_for_each_thread
  call sized_by_a_later_argument([2, 1], [1.0, 2.0])
  call absent_value()
end
