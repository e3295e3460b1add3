! Loops for tests of the advice, which make up misses on the marked lines.
module loops
  implicit none
  real(8) :: grid(4096, 4096), turned(4096, 4096), total
contains
  subroutine fixed_rows()
    integer :: i, j
    do i = 1, 4096
      do j = 1, 4096
        total = total + grid(i, j) ! misses
      end do
    end do
  end subroutine

  subroutine explicit_rows(a, n)
    integer :: n, i, j
    real(8) :: a(0:n, n)
    do i = 0, n
      do j = 1, n
        total = total + a(i, j) ! misses
      end do
    end do
  end subroutine

  subroutine assumed_rows(a)
    real(8) :: a(:, :)
    integer :: i, j
    do i = 1, size(a, 1)
      do j = 1, size(a, 2)
        total = total + a(i, j) ! misses
      end do
    end do
  end subroutine

  subroutine allocated_rows(a)
    real(8), allocatable :: a(:, :)
    integer :: i, j
    do i = 1, size(a, 1)
      do j = 1, size(a, 2)
        total = total + a(i, j) ! misses
      end do
    end do
  end subroutine

  subroutine assumed_columns(a)
    real(8) :: a(:, :)
    integer :: i, j
    do j = 1, size(a, 2)
      do i = 1, size(a, 1)
        total = total + a(i, j) ! misses
      end do
    end do
  end subroutine

  subroutine turn()
    integer :: i, j
    do i = 1, 4096
      do j = 1, 4096
        turned(j, i) = grid(i, j) ! misses
      end do
    end do
  end subroutine
end module

program main
end program
